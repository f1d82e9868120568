#include "scheduler/task_tally.h"

#include <algorithm>
#include <limits>

namespace muster {

std::uint32_t tasks_allowed(const ClusterState& cluster, const Job& job, std::uint32_t starting) {
  if (!job.array || job.array->throttle == 0) return std::numeric_limits<std::uint32_t>::max();
  std::uint32_t running = cluster.find_array(job.submission())->running + starting;
  // Booked tasks keep their places, the later ones first.
  for (const JobId id : cluster.booked()) {
    if ((!job.booking || id > job.id) && cluster.find(id)->submission() == job.submission()) ++running;
  }
  return job.array->throttle - std::min(running, job.array->throttle);
}

void TaskTally::use_one_of(const Job& job) {
  ++by_record_[job.id];
  ++by_submission_[job.submission()];
}

std::uint32_t TaskTally::left_of(const Job& job) const {
  const auto count = [](const std::map<JobId, std::uint32_t>& counts, JobId id) {
    const auto found = counts.find(id);
    return found == counts.end() ? 0 : found->second;
  };
  return std::min(job.task_count() - count(by_record_, job.id),
                  tasks_allowed(cluster_, job, count(by_submission_, job.submission()) + newly_booked_siblings(job)));
}

// They have places under its array's throttle.
std::uint32_t TaskTally::newly_booked_siblings(const Job& job) const {
  if (!job.array || job.array->throttle == 0) return 0;
  return static_cast<std::uint32_t>(std::ranges::count_if(diary_.entries(), [&](const auto& entry) {
    const Job& other = *entry.second.applicant.job;
    return other.id != job.id && other.submission() == job.submission() && (!other.booking || has_used(other.id));
  }));
}

}  // namespace muster
