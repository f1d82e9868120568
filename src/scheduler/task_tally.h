#pragma once

#include <map>

#include "scheduler/diary.h"

namespace muster {

// How many more of the record's tasks its array's throttle lets start, given `starting` that are about to.
[[nodiscard]] std::uint32_t tasks_allowed(const ClusterState& cluster, const Job& job, std::uint32_t starting = 0);

// The tasks that have started or preempted in one pass, which the state does not show yet.
class TaskTally {
 public:
  TaskTally(const ClusterState& cluster, const Diary& diary) : cluster_(cluster), diary_(diary) {}

  void use_one_of(const Job& job);
  [[nodiscard]] bool has_used(JobId record) const { return by_record_.contains(record); }

  // Those that may still have a turn.
  [[nodiscard]] std::uint32_t left_of(const Job& job) const;

 private:
  [[nodiscard]] std::uint32_t newly_booked_siblings(const Job& job) const;

  const ClusterState& cluster_;
  const Diary& diary_;
  std::map<JobId, std::uint32_t> by_record_;
  std::map<JobId, std::uint32_t> by_submission_;
};

}  // namespace muster
