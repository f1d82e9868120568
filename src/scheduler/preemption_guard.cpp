#include "scheduler/preemption_guard.h"

#include <algorithm>

namespace muster {

void PreemptionGuard::note_waiting(const Applicant& applicant) {
  if (applicant.level.firm && !applicant.counters.empty()) waiting_under_limits_.push_back(applicant);
}

bool PreemptionGuard::invites_preemption(const Applicant& applicant, const Allocation& allocation) const {
  const Diary::Entry* entry = applicant.level.firm ? nullptr : diary_.find(applicant.job->id);
  if (entry == nullptr || !entry->applicant.level.firm) return false;
  return std::ranges::any_of(waiting_under_limits_, [&](const Applicant& other) {
    return other.job != applicant.job && planner_.would_shut_out(applicant, allocation, other);
  });
}

bool PreemptionGuard::stays_within_quota(const Applicant& applicant, const Booking& wanted, const Plan& so_far) const {
  const Job& job = *applicant.job;
  Milli gpus = gpus_in(wanted.allocation);
  const auto count = [&](const Job& other, const Booking& booking) {
    if (other.uid == job.uid && quota_for(cluster_, other, cluster_.inventory.find_partition(booking.partition), now_))
      gpus += gpus_in(booking.allocation);
  };
  for (const auto& [id, takeover] : so_far.takeovers) count(*cluster_.find(id), takeover.booking);
  for (const JobId id : cluster_.booked()) {
    const Job& other = *cluster_.find(id);
    if (id != job.id && !tasks_.has_used(id) && awaits_victims(cluster_, other)) count(other, *other.booking);
  }
  return gpus_in(wanted.allocation) == Milli{} || planner_.is_within_quota(job, applicant.partition, gpus);
}

bool PreemptionGuard::is_less_safe(const Applicant& applicant, const Booking& other,
                                   const Diary::Entry& present) const {
  const auto is_claimed_by_owners = [&](const HostShare& share) {
    return cluster_.inventory.find_host(share.host)->top_tier > applicant.level.tier;
  };
  return applicant.level < present.applicant.level &&
         (!applicant.level.firm || std::ranges::any_of(other.allocation, is_claimed_by_owners));
}

}  // namespace muster
