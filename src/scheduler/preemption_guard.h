#pragma once

#include <vector>

#include "scheduler/schedule.h"
#include "scheduler/task_tally.h"

namespace muster {

// Tells a pass which starts and takeovers would only be undone, so that jobs never preempt each other in a circle.
class PreemptionGuard {
 public:
  PreemptionGuard(const Planner& planner, const Diary& diary, const TaskTally& tasks, TimePoint now)
      : planner_(planner), diary_(diary), tasks_(tasks), now_(now) {}

  // It has had its turn in this pass.
  void note_waiting(const Applicant& applicant);

  // Its firm booking may be all that holds another job back under a limit. If it gave that up to start on borrowed
  // room, the other would preempt it, it would book again, and so on for ever.
  [[nodiscard]] bool invites_preemption(const Applicant& applicant, const Allocation& allocation) const;

  // Counts the room that others are leaving for its owner too. Beyond the quota, its victims would preempt it in turn.
  [[nodiscard]] bool stays_within_quota(const Applicant& applicant, const Booking& wanted, const Plan& so_far) const;

  // Whether jobs that could not delay the present booking could delay the other.
  [[nodiscard]] bool is_less_safe(const Applicant& applicant, const Booking& other, const Diary::Entry& present) const;

 private:
  const Planner& planner_;
  const ClusterState& cluster_ = planner_.cluster();
  const Diary& diary_;
  const TaskTally& tasks_;
  TimePoint now_;
  std::vector<Applicant> waiting_under_limits_;  // Firm ones.
};

}  // namespace muster
