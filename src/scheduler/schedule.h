#pragma once

#include <vector>

#include "scheduler/state.h"

namespace muster {

// For a record of several array tasks, each start takes the first that is left.
struct Start {
  JobId job{};
  std::string partition;
  Allocation allocation;
};

struct Plan {
  std::vector<Start> starts;
};

// Starts jobs in order of priority. The first job of each partition that does not fit claims what it needs, so
// that it cannot starve; jobs behind it start in whatever is left. Same state, same plan.
[[nodiscard]] Plan schedule(const ClusterState& cluster);

// How many more of the record's tasks its array's throttle lets start, given `starting` that are about to.
[[nodiscard]] std::uint32_t tasks_allowed(const ClusterState& cluster, const Job& job, std::uint32_t starting = 0);

// The partitions of a request that start jobs now, in the order given.
[[nodiscard]] std::vector<const Partition*> open_partitions(const Resources& resources, const Inventory& inventory);

}  // namespace muster
