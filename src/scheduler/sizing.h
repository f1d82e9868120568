#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/state.h"

// The sizes of elastic jobs. The pass places only a job's core, which is its least size, and takes whatever such a job
// has beyond that to be free after a grace period. This comes after the pass, and makes that true.
namespace muster {

struct SizedStart {
  JobId job{};
  Allocation allocation;
  bool is_short{};  // More is due to it, which others have yet to leave.
};

struct SizePlan {
  std::vector<SizedStart> starts;
  std::vector<std::pair<JobId, Resize>> resizes;
  std::optional<TimePoint> next;  // When the plan may change with no event.
};

// `fresh` are those that the pass has just given their cores, and that are yet to be launched.
[[nodiscard]] SizePlan plan_sizes(const ClusterState& cluster, const std::set<JobId>& fresh, TimePoint now);

}  // namespace muster
