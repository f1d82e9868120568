#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/index_set.h"
#include "base/rare_text.h"
#include "model/dependency.h"
#include "model/job_spec.h"
#include "model/job_state.h"

namespace muster {

struct ExitStatus {
  int code{};
  int signal{};
  bool operator==(const ExitStatus&) const = default;
  MUSTER_FIELDS(code, signal)

  [[nodiscard]] static ExitStatus from_wait_status(int status);
  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
  [[nodiscard]] int shell_status() const { return signal != 0 ? 128 + signal : code; }
};

// How Slurm shows a step or job that was killed for memory.
inline constexpr ExitStatus kOutOfMemoryExit{.signal = 125};

// The one that speaks for both: the higher shell status.
[[nodiscard]] ExitStatus worse_of(ExitStatus a, ExitStatus b);

enum class Hold : std::uint8_t { kNone, kByUser, kByAdmin };

// One record stands for all of an array's tasks that have fared alike. A task that starts, or that is changed
// alone, is split off under a new job id; the last one keeps the array's id.
struct ArrayTasks {
  JobId array_id{};
  IndexSet tasks;            // Those that this record stands for; never empty.
  std::uint32_t throttle{};  // How many may run at once; 0 for any number.
  // The array as it was submitted.
  std::uint32_t min{};
  std::uint32_t max{};
  std::uint32_t stride{};
  std::uint32_t count{};
  MUSTER_FIELDS(array_id, tasks, throttle, min, max, stride, count)
};

// Names one run of a job. Launches and reports carry it, so that repeating one is harmless.
struct AttemptKey {
  JobId job{};
  std::uint32_t attempt{};
  auto operator<=>(const AttemptKey&) const = default;
  MUSTER_FIELDS(job, attempt)
};

inline constexpr std::int64_t kUsualPriority = 1'000'000;

// The scheduler's promise to a waiting job, or to the first task of an array: it starts by this time.
struct Booking {
  TimePoint time;
  std::string partition;
  Allocation allocation;
  bool firm{};  // If not, it gives way to any job that is within its quota.
  bool operator==(const Booking&) const = default;
  MUSTER_FIELDS(time, partition, allocation, firm)
};

enum class EvictionCause : std::uint8_t { kHigherTier, kBeyondQuota, kPreemptibleQos };

// A running job has been told to make room.
struct Eviction {
  JobId for_job{};
  EvictionCause cause{};
  TimePoint time;
  TimePoint deadline;
  MUSTER_FIELDS(for_job, cause, time, deadline)
};

enum class ResizeCause : std::uint8_t { kIdleGpus, kOtherWork, kFairShare, kByHand };

// An elastic job has been told to stop, so that it can run at another size.
struct Resize {
  ResizeCause cause{};
  std::uint32_t gpus{};  // As it looked then; 0 if that was open. The size is settled when it starts again.
  TimePoint time;
  TimePoint deadline;
  MUSTER_FIELDS(cause, gpus, time, deadline)
};

struct ElasticRun {
  Allocation core;  // The part of its allocation that makes up its least size. Empty until it has started.
  Rare<Resize> resize;
  std::optional<std::uint32_t> chosen_gpus;  // By `muster resize`.
  std::optional<TimePoint> last_growth;      // Or its first start.
  std::optional<Seconds> time_left;          // Of its time limit, after the sizes before this one.
  std::uint32_t last_gpus{};                 // The size before this one; 0 for its first.
  Seconds time_used{};                       // By the sizes before this one.
  std::optional<TimePoint> first_start;      // Of the first of those.
  MUSTER_FIELDS(core, resize, chosen_gpus, last_growth, time_left, last_gpus, time_used, first_start)
};

struct Job {
  JobId id{};
  std::uint32_t attempt{};  // From 0: the number of restarts.
  Uid uid{};
  Gid gid{};
  std::shared_ptr<const JobSpec> spec;
  Rare<ArrayTasks> array;
  Totals requested;  // The least that the request comes to.
  Dependencies dependencies;
  Hold hold{};

  JobState state{};
  JobState outcome{};  // While completing: the state it will take, or kRequeued.
  Reason end_reason{};
  std::optional<Uid> cancelled_by;
  ExitStatus exit;
  ExitStatus worst_step_exit;

  TimePoint submit_time;
  std::optional<TimePoint> eligible_time;  // Absent while it is held or waits for a time or another job.
  std::optional<TimePoint> start_time;
  std::optional<TimePoint> end_time;
  std::optional<TimePoint> suspended_since;
  Milliseconds suspended_for{};  // In earlier suspensions.
  Seconds time_limit{};          // The spec's, or else the partition's; may be kUnlimited.
  bool warned{};                 // --signal was sent.

  std::string partition;  // Once it has started.
  Allocation allocation;
  std::uint32_t steps_made{};
  RareText problem;        // Why a host could not run it, as when its output cannot be opened and so cannot say.
  std::uint32_t losses{};  // Earlier attempts that ended with their host.
  RareText origin;         // The joined host where its srun or salloc runs.
  std::optional<ExitStatus> only_step_exit;  // Once the step that srun made it for has run to its end.

  Rare<Booking> booking;
  Rare<Eviction> eviction;
  std::uint32_t known_priority{};   // When it started; in a view of a waiting job, now.
  std::uint32_t timeouts{};         // Earlier attempts that were requeued at their time limit.
  bool resumed{};                   // The attempt before was preempted or timed out, so its output is kept.
  std::uint32_t percent_noticed{};  // The last share of its time limit of which a notice has told.
  RareText address;                 // Where its other hosts reach its first; empty if they are one machine.
  Shared<ElasticRun> elastic;       // Takes no memory of its own until it is edited.

  MUSTER_FIELDS(id, attempt, uid, gid, spec, array, requested, dependencies, hold, state, outcome, end_reason,
                cancelled_by, exit, worst_step_exit, submit_time, eligible_time, start_time, end_time, suspended_since,
                suspended_for, time_limit, warned, partition, allocation, steps_made, problem, losses, origin,
                only_step_exit, booking, eviction, known_priority, timeouts, resumed, percent_noticed, address, elastic)

  [[nodiscard]] AttemptKey key() const { return {.job = id, .attempt = attempt}; }

  // The id that sbatch printed: the array's, or the job's own.
  [[nodiscard]] JobId submission() const { return array ? array->array_id : id; }
  [[nodiscard]] std::uint32_t task_count() const { return array ? array->tasks.size() : 1; }

  // The state as the history has it, where a completing job already shows its outcome.
  [[nodiscard]] JobState settled_state() const;

  // With what an elastic job's earlier sizes have used of it.
  [[nodiscard]] Seconds whole_time_limit() const {
    return time_limit == kUnlimited ? kUnlimited : time_limit + elastic->time_used;
  }

  // As its spec has it. A job that has been resized has started already, and may use what time there is.
  [[nodiscard]] std::optional<TimePoint> last_chance() const;

  // Its account, QOS or partition was taken from its owner while it waited: see cluster/review.h.
  [[nodiscard]] bool is_barred() const { return state == JobState::kPending && !problem.empty(); }

  // As it is shown; 0 while held. The scheduler works out its own: see scheduler/priority.h.
  [[nodiscard]] std::uint32_t priority() const;

  // Time spent running, without suspensions.
  [[nodiscard]] Seconds elapsed(TimePoint now) const;

  // When a running job will reach its time limit.
  [[nodiscard]] std::optional<TimePoint> limit_time() const;
};

// Whether this is an array's own record, which still stands for whatever tasks have not been split off.
[[nodiscard]] bool is_array_remainder(const Job& job);

// "12", "12_3" or "12_[4-9%2]".
[[nodiscard]] std::string display_id(const Job& job);

// The chosen partition, or the list that a waiting job may run in.
[[nodiscard]] std::string partition_text(const Job& job);

}  // namespace muster
