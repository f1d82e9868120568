#include "scheduler/quota.h"

#include "model/elastic.h"

namespace muster {

std::optional<std::uint32_t> quota_of(const ClusterState& cluster, Uid uid, std::string_view account, TimePoint now) {
  std::optional<std::uint32_t> quota = cluster.policy().quota_in(account);
  const auto& grants = cluster.quota_grants;
  for (auto at = grants.lower_bound({uid, 0}); quota && at != grants.end() && at->first.first == uid; ++at) {
    if (at->second.is_in_force(now)) quota = std::max(*quota, at->second.gpus);
  }
  return quota;
}

bool has_preemptible_qos(const Job& job, const Policy& policy) {
  const QosConfig* qos = policy.find_qos(job.spec->qos());
  return qos != nullptr && qos->preemptible;
}

std::optional<std::uint32_t> quota_for(const ClusterState& cluster, const Job& job, const Partition* partition,
                                       TimePoint now) {
  const bool outside = (partition != nullptr && partition->config.policy.outside_quota) || job.spec->in_reservation ||
                       has_preemptible_qos(job, cluster.policy());
  return outside ? std::nullopt : quota_of(cluster, job.uid, job.spec->account, now);
}

void QuotaUse::add(JobId job, std::optional<std::uint32_t> quota, Milli gpus) {
  if (!quota) {
    outside += gpus;
  } else if (has_room(quota, gpus)) {
    within += gpus;
  } else {
    beyond += gpus;
    jobs_beyond.insert(job);
  }
}

QuotaUse quota_use(const ClusterState& cluster, Uid uid, TimePoint now) {
  QuotaUse use;
  for (const Job* job : cluster.gpu_jobs_of(uid)) {
    if (is_between_sizes(*job)) {
      const Booking& core = *job->booking;
      use.add(job->id, quota_for(cluster, *job, cluster.inventory.find_partition(core.partition), now),
              gpus_in(core.allocation));
      continue;
    }
    // What an elastic job has beyond its core goes to whoever needs it, so no quota is needed for that.
    const Milli kept = gpus_in(job->elastic->core.empty() ? job->allocation : job->elastic->core);
    use.add(job->id, quota_for(cluster, *job, cluster.inventory.find_partition(job->partition), now), kept);
    use.outside += gpus_in(job->allocation) - kept;
  }
  return use;
}

}  // namespace muster
