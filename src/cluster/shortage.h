#pragma once

#include <string>

#include "scheduler/planner.h"

namespace muster::cluster {

// For a job that has no room now: "it needs 4 GPUs, and the hosts that could run it have 2 free".
[[nodiscard]] std::string describe_shortage(const Planner& planner, const Applicant& applicant);

}  // namespace muster::cluster
