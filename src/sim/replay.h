#pragma once

#include "sim/workload.h"

namespace muster::sim {

// Submits each job to the controller's own core when it arrives. At each instant the jobs that are due end, then
// those that arrive are submitted, and then the scheduler runs.
[[nodiscard]] Schedule replay(const Workload& workload, Config config);

}  // namespace muster::sim
