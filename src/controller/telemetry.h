#pragma once

#include <queue>
#include <string>
#include <unordered_map>

#include "controller/agents.h"
#include "controller/ledger.h"
#include "controller/usage_series.h"

namespace muster::controller {

// The hosts' latest samples, and each running job's usage so far.
class Telemetry {
 public:
  Telemetry(Ledger& ledger, Agents& agents) : ledger_(ledger), agents_(agents), begun_(ledger.core().now()) {}

  void take(const std::string& host, Sample sample);

  void forget(const std::string& host) { hosts_.erase(host); }

  // Call it with what has just been committed. True if it has given the core more to store.
  [[nodiscard]] bool follow(const Changes& changes);

  [[nodiscard]] Result<LivePage> live(const GetLive& query);
  [[nodiscard]] std::optional<JobUsage> usage(AttemptKey attempt) const;  // Absent if the store has all there is.

 private:
  struct Watched {
    std::optional<Sample> sample;
    TimePoint asked;  // To sample often.
  };
  struct Recording {
    UsageSeries series;
    TimePoint start;
    TimePoint store_time;  // The next.
    bool ended{};          // It is kept until its last state has been committed.
  };
  struct ByJob {
    std::size_t operator()(AttemptKey key) const noexcept { return std::to_underlying(key.job); }
  };
  using Reminder = std::pair<TimePoint, AttemptKey>;  // Void unless the time is still the recording's store_time.

  void record(const Job& job, const std::string& host, const Sample& sample);
  [[nodiscard]] Milliseconds least_interval() const;
  void store(AttemptKey attempt, Recording& recording);
  [[nodiscard]] bool store_if_ended(AttemptKey attempt);
  [[nodiscard]] bool sweep();
  [[nodiscard]] LiveHost describe(const Host& host, bool with_samples);

  Ledger& ledger_;
  Agents& agents_;
  TimePoint begun_;  // Only a job that started before then can have usage that is stored and not in memory.
  std::unordered_map<std::string, Watched> hosts_;
  std::unordered_map<AttemptKey, Recording, ByJob> recordings_;
  std::priority_queue<Reminder, std::vector<Reminder>, std::greater<>> reminders_;
  TimePoint swept_;
};

// What can be believed of a host's sample: no more than it may hold, and nothing of jobs that are not there.
[[nodiscard]] Sample vet_sample(const cluster::Core& core, const Host& host, Sample sample);

}  // namespace muster::controller
