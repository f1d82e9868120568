#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/config.h"
#include "model/job.h"

namespace muster::sim {

// A job to be replayed. The scheduler sees all of it but its run time.
struct TraceJob {
  TimePoint arrival;
  Milliseconds run_time{};
  std::optional<Seconds> time_limit;
  Uid uid{};
  Gid gid{};
  std::shared_ptr<const JobSpec> spec;
  JobId array{};  // Of a throttled array, whose tasks that arrive together are submitted together.
  std::uint32_t throttle{};
};

struct Workload {
  std::vector<TraceJob> jobs;  // In order of arrival.
  std::size_t left_out{};      // Records that cannot be replayed.
  std::function<Person(Uid)> look_up;
};

// One attempt at a job, real or replayed.
struct Run {
  std::size_t job{};  // Its place in the workload.
  Span span;
  Milli cpus;
  Milli gpus;
  bool preempted{};
};

// What became of a workload's jobs.
struct Schedule {
  std::vector<Run> runs;  // Each job's in order of time.
  std::size_t refused{};
  std::optional<Error> first_refusal;
};

[[nodiscard]] Run run_of(std::size_t index, const Job& job, TimePoint end);

}  // namespace muster::sim
