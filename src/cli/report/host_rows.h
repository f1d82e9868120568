#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/report/sinfo_fields.h"

// Groups a cluster's hosts into sinfo's rows.
namespace muster::cli {

struct HostChoices {
  std::vector<std::string> partitions;  // Empty for all.
  std::function<bool(const HostView&)> admits;
  bool row_per_host{};  // --Node
  bool exact{};
};

// In the configuration's order. The rows point into `cluster`.
[[nodiscard]] std::vector<HostRow> host_rows(const ClusterView& cluster, const HostChoices& choices,
                                             std::span<const Column> columns);

}  // namespace muster::cli
