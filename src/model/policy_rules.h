#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/config.h"

// What follows from a policy, for both the check of the file and the check of a job.
namespace muster {

// How Slurm's refusal for any limit begins.
inline constexpr std::string_view kPolicyPhrase =
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";

// So that a job which never finishes does not go round for ever.
inline constexpr std::uint32_t kMostTimeoutRequeues = 1000;

// Of accounts, QOS, partitions or reservations.
template <class Item>
[[nodiscard]] std::vector<std::string> names_of(const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.name);
  return names;
}

// "did you mean vision?", or else `otherwise`.
[[nodiscard]] std::string nearest_or(std::string_view word, std::span<const std::string> names, std::string otherwise);

[[nodiscard]] inline bool counts_jobs(const Limit& limit) {
  return limit.measure == Measure::kJobs || limit.measure == Measure::kSubmittedJobs;
}

// Those that a job of the account may have; all, for an account that is not declared.
[[nodiscard]] std::vector<std::string> qos_open_to(const Policy& policy, std::string_view account);

[[nodiscard]] inline bool takes_qos(const PartitionPolicy& partition, std::string_view qos) {
  return partition.qos.empty() || std::ranges::count(partition.qos, qos) > 0;
}

// Whether the two ever hold a host at the same time, at any time round. Maintenance may overlap anything.
[[nodiscard]] bool collide(const Reservation& a, const Reservation& b);

// The time from the end of one round to the start of the next.
[[nodiscard]] inline Seconds gap_of(const Reservation& repeating) {
  return repeating.repeat - std::chrono::ceil<Seconds>(repeating.end - repeating.start);
}

// Of what is valid but may be a slip, such as users that this host does not know, and reservations that are over.
[[nodiscard]] std::vector<std::string> policy_warnings(const Config& config, TimePoint now);

}  // namespace muster
