#include "cli/common/connection.h"

#include <fmt/core.h>

#include "base/text.h"

namespace muster::cli {

Result<std::string> check_clusters(wire::Client& client, std::string_view clusters) {
  MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
  for (const std::string& name : split_list(clusters)) {
    if (name == "-1" || equals_ignoring_case(name, "all") || equals_ignoring_case(name, status.cluster)) continue;
    return fail(Errc::kNotFound, fmt::format("No cluster {} known by database", quoted(name)),
                fmt::format("this cluster is called {}", status.cluster));
  }
  return status.cluster;
}

}  // namespace muster::cli
