#pragma once

#include <map>
#include <span>
#include <string>

#include "sim/workload.h"

namespace muster::sim {

// A job waits from its arrival to the start of its last attempt. Times are in seconds.
struct Waits {
  std::size_t jobs{};  // That ran.
  double mean{};
  double median{};
  double p95{};
  double longest{};
  double mean_bounded_slowdown{};  // Of max(1, (wait + run) / max(run, 10 s)).
};

struct Capacity {
  Milli cpus;
  Milli gpus;

  [[nodiscard]] static Capacity of(const Config& config);
};

struct Figures {
  Waits waits;
  std::map<Uid, Waits> by_user;
  std::map<std::string, Waits> by_account;
  std::size_t never_started{};  // Although they were not refused.
  std::size_t preemptions{};
  double makespan{};  // From the first arrival to the last end.
  double cpu_utilisation{};
  double gpu_utilisation{};
};

[[nodiscard]] double in_seconds(Milliseconds span);

// From the first arrival to the last arrival or end.
[[nodiscard]] Span extent_of(const Workload& workload, const Schedule& schedule);

[[nodiscard]] Figures figures_of(const Workload& workload, const Schedule& schedule, Capacity capacity);

}  // namespace muster::sim
