#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/job.h"
#include "model/policy.h"

// What counts against each hard limit. CPUs and GPUs are in thousandths here.
namespace muster {

// One limit, for the user or account that it is counted for.
struct Counter {
  std::uint32_t limit{};  // Its place in the policy.
  Uid uid{};
  std::string account;
  auto operator<=>(const Counter&) const = default;
};

// Those of the job if it runs in the partition.
[[nodiscard]] std::vector<Counter> counters_of(const Job& job, std::string_view partition, const Policy& policy);

[[nodiscard]] std::int64_t most_of(const Limit& limit);
[[nodiscard]] std::int64_t amount_of(const Limit& limit, const Allocation& allocation);

// No allocation of the job counts for less.
[[nodiscard]] std::int64_t least_amount_of(const Limit& limit, const Job& job);

// In the unit of Limit::most, rounded up.
[[nodiscard]] std::int64_t in_whole_units(const Limit& limit, std::int64_t amount);

[[nodiscard]] Milli gpus_in(const Allocation& allocation, std::string_view type = {});
[[nodiscard]] Milli least_gpus_of(const Job& job);

class LimitBook {
 public:
  struct Tally {
    std::int64_t amount{};
    std::map<JobId, std::int64_t> holders;
    bool operator==(const Tally&) const = default;
  };

  void add(const Job& job, const Policy& policy) { count(job, policy, 1); }
  void remove(const Job& job, const Policy& policy) { count(job, policy, -1); }

  [[nodiscard]] const Tally& tally(const Counter& counter) const;
  bool operator==(const LimitBook&) const = default;

 private:
  void count(const Job& job, const Policy& policy, int sign);

  std::map<Counter, Tally> tallies_;
};

// The counters of submitted jobs, in any partition that the job names.
[[nodiscard]] std::vector<Counter> submission_counters_of(const Job& job, const Policy& policy);

}  // namespace muster
