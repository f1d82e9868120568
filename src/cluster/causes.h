#pragma once

#include "cluster/core.h"
#include "scheduler/explain.h"

// A waiting job's reason, as a clause that follows "because".
namespace muster::cluster {

struct Cause {
  std::string text;
  std::vector<JobId> blockers;
};

[[nodiscard]] Cause cause_of_waiting(const Core& core, const Job& job, const Explanation& explanation,
                                     const Planner& planner);

// Of a running job. Empty if nothing can.
[[nodiscard]] std::string why_it_can_be_preempted(const Core& core, const Job& job);

}  // namespace muster::cluster
