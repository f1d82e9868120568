#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/packed_texts.h"
#include "base/rare_text.h"
#include "base/shared.h"
#include "base/time.h"
#include "model/resources.h"

namespace muster {

enum class JobKind : std::uint8_t {
  kBatch,        // sbatch: ends with its script.
  kInteractive,  // srun and salloc: ends with the command that asked for it.
  kDetached,     // salloc --no-shell: ends when it is cancelled.
};

enum class OpenMode : std::uint8_t { kDefault, kTruncate, kAppend };
enum class Distribution : std::uint8_t { kDefault, kBlock, kCyclic, kPlane, kArbitrary };

// How a host's tasks are dealt to its sockets, if they are bound. With kFullCyclic each task's CPUs are, too.
enum class SocketOrder : std::uint8_t { kDefault, kBlock, kCyclic, kFullCyclic };

struct TaskLayout {
  Distribution distribution{};
  std::uint32_t plane_size{};
  SocketOrder sockets{};
  bool packed{};  // A step fills each host before the next.
  MUSTER_FIELDS(distribution, plane_size, sockets, packed)
};

// File name patterns as the user wrote them; empty for the default.
struct Streams {
  RareText input;
  std::string output;
  std::string error;
  OpenMode open_mode{};
  bool operator==(const Streams&) const = default;
  MUSTER_FIELDS(input, output, error, open_mode)
};

// --signal
struct Warning {
  int signal{};
  Seconds before{};
  bool batch_only{};
  MUSTER_FIELDS(signal, before, batch_only)
};

// An option that is kept as text: {"wckey", "submitit"}.
struct RecordedOption {
  std::string name;  // Its long name.
  std::string value;
  MUSTER_FIELDS(name, value)
};

// The parts of a request that the policy has supplied. They are worked out afresh when the job is edited.
struct Defaulted {
  bool account{};
  bool qos{};
  bool time_limit{};
  bool gpus{};
  bool cpus{};
  bool memory{};
  MUSTER_FIELDS(account, qos, time_limit, gpus, cpus, memory)
};

// What every user may know of a request. The tasks of an array share one.
struct JobSpec {
  JobKind kind{};
  std::string name;
  Shared<Resources> resources;        // In the controller, between the jobs that wait for the same.
  std::optional<Seconds> time_limit;  // The partition's applies if there is none.
  std::optional<Seconds> time_min;
  std::optional<TimePoint> begin;
  std::optional<TimePoint> deadline;
  std::int32_t nice{};
  std::optional<std::uint32_t> priority;  // Set by an admin, in place of the usual one.
  bool requeue = true;
  bool kill_on_invalid_dependency{};
  bool survive_host_loss{};  // --no-kill
  Rare<Warning> warning;
  TaskLayout layout;
  Streams streams;
  std::string command;  // The script's path, or the program of srun or salloc; empty for --wrap and stdin.
  std::string work_dir;
  std::string submit_host;
  std::string account;
  RareText comment;
  std::vector<RecordedOption> recorded;
  bool in_reservation{};             // The one that it names was there when it was submitted.
  std::uint32_t timeout_requeues{};  // --requeue-on-timeout: how many times at most.
  bool declines_gpus{};              // --gres=none: a partition's default_gpus is not for it.
  Defaulted defaulted;
  bool wants_cpu_for_each_gpu{};  // Unless it or its partition says how many.
  bool is_workspace{};            // Made by `muster dev`.
  MUSTER_FIELDS(kind, name, resources, time_limit, time_min, begin, deadline, nice, priority, requeue,
                kill_on_invalid_dependency, survive_host_loss, warning, layout, streams, command, work_dir, submit_host,
                account, comment, recorded, in_reservation, timeout_requeues, declines_gpus, defaulted,
                wants_cpu_for_each_gpu, is_workspace)

  // The last moment at which a job with a deadline can still start.
  [[nodiscard]] std::optional<TimePoint> last_chance() const;

  // Empty if the option was not given.
  [[nodiscard]] std::string_view recorded_value(std::string_view option) const;
  void record(std::string_view option, std::string_view value);

  [[nodiscard]] std::string_view qos() const { return recorded_value("qos"); }
  [[nodiscard]] std::string_view reservation() const { return in_reservation ? recorded_value("reservation") : ""; }
};

struct ResourceLimit {
  int resource{};  // RLIMIT_NOFILE...
  std::uint64_t soft{};
  MUSTER_FIELDS(resource, soft)
};

// What a process takes over from the shell that asked for it.
struct Inheritance {
  PackedTexts environment;        // "NAME=value"
  bool load_login_environment{};  // Beneath `environment`, as --export without ALL asks.
  std::uint32_t umask{};
  std::vector<ResourceLimit> limits;
  MUSTER_FIELDS(environment, load_login_environment, umask, limits)
};

// The part of a request that only its owner and admins may read. It stays in the store until it is needed.
struct Payload {
  std::string script;
  std::vector<std::string> arguments;
  std::string submit_line;
  Inheritance inheritance;
  std::string modules;  // Those that it starts with, as LOADEDMODULES has them.
  std::string recipe;   // The text of --modules, as it was at submission.
  MUSTER_FIELDS(script, arguments, submit_line, inheritance, modules, recipe)
};

}  // namespace muster
