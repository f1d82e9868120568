#pragma once

#include <optional>
#include <set>

#include "scheduler/state.h"

// Soft quotas of GPUs. A user's running jobs fill theirs in the order in which they started; one that does not fit in
// what is left is beyond it, until earlier ones end.
namespace muster {

// With the largest grant in force. Absent if there is none.
[[nodiscard]] std::optional<std::uint32_t> quota_of(const ClusterState& cluster, Uid uid, std::string_view account,
                                                    TimePoint now);

// The one that the job counts towards if it runs in the partition.
[[nodiscard]] std::optional<std::uint32_t> quota_for(const ClusterState& cluster, const Job& job,
                                                     const Partition* partition, TimePoint now);

[[nodiscard]] bool has_preemptible_qos(const Job& job, const Policy& policy);

struct QuotaUse {
  Milli within;
  Milli beyond;
  Milli outside;  // Held where no quota applies.
  std::set<JobId> jobs_beyond;

  [[nodiscard]] bool has_room(std::optional<std::uint32_t> quota, Milli gpus) const {
    return !quota || gpus == Milli{} || within + gpus <= whole(*quota);
  }
  void add(JobId job, std::optional<std::uint32_t> quota, Milli gpus);
};

[[nodiscard]] QuotaUse quota_use(const ClusterState& cluster, Uid uid, TimePoint now);

}  // namespace muster
