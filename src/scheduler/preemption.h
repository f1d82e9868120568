#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/planner.h"

namespace muster {

struct Victim {
  JobId job{};
  EvictionCause cause{};
  TimePoint deadline;
};

// Room for a job within the grace periods. There may be no victim, if enough is ending by then in any case.
struct Takeover {
  std::vector<Victim> victims;
  Booking booking;
};

// Whether the policy lets any job outrank another.
[[nodiscard]] bool has_levels(const Inventory& inventory);

// The running jobs under a limit that several users share, if they are not firm. They give way there as they do on
// hosts.
[[nodiscard]] std::set<JobId> soft_holders(const Planner& planner, const Counter& counter);

// Whether jobs that were preempted for this one are still on its booked hosts.
[[nodiscard]] bool awaits_victims(const ClusterState& cluster, const Job& job);

// Of the running jobs that the applicant outranks and that can leave soonest, picks those that lose the least work:
// first among those that are not firm, and only then among guests. Absent if that would not start it before `before`.
[[nodiscard]] std::optional<Takeover> plan_takeover(const Planner& planner, Applicant applicant, TimePoint before);

}  // namespace muster
