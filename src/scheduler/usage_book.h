#pragma once

#include <map>
#include <string>

#include "model/job.h"
#include "model/policy.h"
#include "model/standing.h"

namespace muster {

// Whom a job's usage counts against.
struct Payer {
  std::string account;  // Empty unless it is declared, so that making up names gains nothing.
  Uid uid{};
  auto operator<=>(const Payer&) const = default;

  [[nodiscard]] static Payer of(const Job& job, const Policy& policy);
};

// In CPUs, with each device at its cost.
[[nodiscard]] Milli cost_of(const Allocation& allocation, const Scheduling& scheduling);

// Each payer's usage, which halves with every half-life. Only that of ended jobs is stored: the rest follows from
// when the running ones started.
class UsageBook {
 public:
  struct Entry {
    double past{};   // CPU-seconds at `time`.
    double ahead{};  // What running jobs would have added by then, had they run for ever, less what they have.
    Milli rate;      // The cost of the running jobs.
    TimePoint time;

    [[nodiscard]] double cpu_seconds(TimePoint now, Seconds half_life) const;
  };

  [[nodiscard]] const std::map<Payer, Entry>& entries() const { return entries_; }

  void restore(const PastUsage& past);
  void add_running(const Job& job, const Policy& policy) { count(job, policy, 1); }
  void remove_running(const Job& job, const Policy& policy) { count(job, policy, -1); }
  void forget_running();

  // Enters a job that has just got its end time, and returns what to store.
  [[nodiscard]] PastUsage close(const Job& job, const Policy& policy);

 private:
  void count(const Job& job, const Policy& policy, int sign);

  std::map<Payer, Entry> entries_;
};

}  // namespace muster
