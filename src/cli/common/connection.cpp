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

Result<> complete_steps(wire::Client& client, JobPage& page, bool only_running) {
  for (JobView& view : page.jobs) {
    while (view.more_steps_from) {
      const ListSteps query{.attempt = view.job.key(), .from = *view.more_steps_from, .only_running = only_running};
      MUSTER_ASSIGN(StepPage more, client.call(query));
      std::ranges::move(more.steps, std::back_inserter(view.steps));
      view.more_steps_from = more.more_from;
    }
  }
  return {};
}

}  // namespace muster::cli
