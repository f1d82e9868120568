#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"

namespace muster {

struct Usage {
  Milliseconds user_cpu{};
  Milliseconds system_cpu{};
  std::uint64_t peak_memory_kib{};        // Of the largest process.
  std::uint64_t peak_total_memory_kib{};  // Of them all together on one host; zero if unknown.
  std::uint64_t read_bytes{};
  std::uint64_t written_bytes{};
  std::uint64_t major_faults{};
  std::optional<std::uint32_t> gpu_load_percent;  // Each GPU's mean, added up, as Slurm has it.
  std::optional<Mebibytes> peak_gpu_memory;
  std::optional<std::uint64_t> gpu_joules;
  MUSTER_FIELDS(user_cpu, system_cpu, peak_memory_kib, peak_total_memory_kib, read_bytes, written_bytes, major_faults,
                gpu_load_percent, peak_gpu_memory, gpu_joules)

  void add(const Usage& other);
};

// What srun asks of its job. Counts left at 0 follow the job's.
struct StepSpec {
  std::string name;
  Resources resources;
  TaskLayout layout;
  std::optional<Seconds> time_limit;
  bool exact{};                           // Only the CPUs that its tasks need, in place of all the job's on its hosts.
  bool overlap{};                         // Neither waits for other steps nor holds them up.
  std::optional<std::uint32_t> relative;  // Starts from this host of the job.
  std::uint32_t tasks_per_gpu{};          // Each GPU is shown to this many tasks, and to no others.
  std::uint64_t token{};     // Random, so that a request that is repeated after a lost answer makes no second step.
  bool is_only_step{};       // The same srun has made the job, for this.
  bool task_for_each_gpu{};  // On each host that gives it any, however many that is.
  MUSTER_FIELDS(name, resources, layout, time_limit, exact, overlap, relative, tasks_per_gpu, token, is_only_step,
                task_for_each_gpu)
};

// A batch script is a step too, with StepId::kBatch.
struct Step {
  AttemptKey attempt;
  StepId id{};
  StepSpec spec;
  Allocation allocation;
  JobState state{};
  JobState outcome{};  // kCancelled or kTimeout once it has been told to stop.
  ExitStatus exit;
  Usage usage;
  TimePoint start_time;
  std::optional<TimePoint> end_time;
  std::string origin;   // The joined host where its srun runs.
  std::string address;  // As in Job.
  MUSTER_FIELDS(attempt, id, spec, allocation, state, outcome, exit, usage, start_time, end_time, origin, address)
};

// "0" or "batch".
[[nodiscard]] std::string step_name(StepId id);

// The ranks of the tasks on each host of its allocation.
[[nodiscard]] std::vector<std::vector<std::uint32_t>> assign_ranks(const Step& step);

}  // namespace muster
