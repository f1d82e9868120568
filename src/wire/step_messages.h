#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fd.h"
#include "model/job.h"
#include "wire/mpi_messages.h"
#include "wire/visit_messages.h"

// The protocol between srun and each host of a step. srun sends AttachStep to the agent, which hands the connection
// to the job's supervisor. That answers Attached, takes StartTasks, and ends with TasksFinished. The step is over
// on that host when srun, having written the output, closes the connection.
//
// Between machines the connection runs through the musterd at each end, and may break. The ends then count and keep
// their messages (see Outbox), srun attaches again, and it ends the step with Farewell.
namespace muster::wire {

struct AttachStep {
  AttemptKey attempt;
  StepId step{};
  bool relayed{};  // It comes from another machine, and counts only with the step's pass.
  std::string pass;
  std::uint64_t received{};  // Messages, on earlier connections.
  bool gone{};               // From the musterd in between: srun itself has hung up.
  std::uint64_t visit_id{};  // In place of the step. It always needs its pass.
  MUSTER_FIELDS(attempt, step, relayed, pass, received, gone, visit_id)
};

// Where one of the tasks' three streams leads.
struct Route {
  enum class Kind : std::uint8_t { kNowhere, kSrun, kHostFile };
  Kind kind{};
  std::optional<std::uint32_t> only_rank;  // With kSrun: the other tasks' lead nowhere.
  std::string pattern;                     // With kHostFile.
  bool operator==(const Route&) const = default;
  MUSTER_FIELDS(kind, only_rank, pattern)
};

struct Command {
  std::vector<std::string> words;
  MUSTER_FIELDS(words)
};

enum class Mpi : std::uint8_t { kNone, kWherePossible, kRequired };

struct StartTasks {
  std::vector<Command> commands;  // One for all of this host's tasks, or one for each.
  Inheritance inheritance;
  std::string work_dir;
  Route input;
  Route output;
  Route error;
  bool append{};
  bool label{};
  bool unbuffered{};
  bool keep_job_shape{};
  std::optional<WindowSize> terminal;  // Rank 0 runs on one.
  std::string prolog;
  std::string epilog;
  std::vector<RecordedOption> container;  // The --container-* options.
  Mpi mpi{};
  std::uint64_t mpi_secret{};  // In the name by which tasks call their PMIx server, which other users cannot guess.
  std::uint16_t meeting_port{};
  bool as_torch_workers{};
  CpuBinding cpu_binding;
  GpuBinding gpu_binding;
  MUSTER_FIELDS(commands, inheritance, work_dir, input, output, error, append, label, unbuffered, keep_job_shape,
                terminal, prolog, epilog, container, mpi, mpi_secret, meeting_port, as_torch_workers, cpu_binding,
                gpu_binding)
};

// No bytes means the end of the input. srun sends the next only after InputTaken, so signals never wait behind it.
struct Input {
  std::string bytes;
  MUSTER_FIELDS(bytes)
};

struct SignalTasks {
  int signal{};
  MUSTER_FIELDS(signal)
};

struct EndTasks {
  bool gently{};  // TERM first, and KILL after kill_wait.
  MUSTER_FIELDS(gently)
};

// This many messages have arrived, and need not be kept. It is not counted itself, and nor are Attached and Error.
struct Received {
  std::uint64_t count{};
  MUSTER_FIELDS(count)
};

// The output has all been written. The supervisor answers as for any step that has ended.
struct Farewell {};

using FromSrun = std::variant<std::monostate, AttachStep, StartTasks, Input, SignalTasks, EndTasks, WindowSize,
                              Received, Farewell, MpiMessage, StartVisit, FindJobsHere, AdoptLogin>;

struct Attached {
  std::uint64_t received{};
  std::uint16_t meeting_port{};  // From the step's first host.
  MUSTER_FIELDS(received, meeting_port)
};

struct InputTaken {};

struct Output {
  bool is_error{};
  std::string bytes;
  std::optional<std::uint32_t> rank;  // For an onlooker; absent for a remark of Muster's own.
  MUSTER_FIELDS(is_error, bytes, rank)
};

struct TaskExited {
  std::uint32_t rank{};
  ExitStatus exit;
  std::string problem;  // Why it could not be started.
  bool out_of_memory{};
  std::vector<std::uint32_t> gpus;  // Those that it had to itself, by the host's indices.
  MUSTER_FIELDS(rank, exit, problem, out_of_memory, gpus)
};

// The controller has ordered the step or its job to stop.
struct TasksStopping {};
struct TasksFinished {};

// The job has been told to save its work and exit, so a task's failure must no longer end the others.
struct TasksSaving {};

using ToSrun = std::variant<std::monostate, Error, Attached, InputTaken, Output, TaskExited, TasksStopping,
                            TasksFinished, Received, MpiMessage, TasksSaving, JobsHere, Adopted>;

[[nodiscard]] std::string encode(const FromSrun& message);
[[nodiscard]] std::string encode(const ToSrun& message);
[[nodiscard]] Result<FromSrun> decode_from_srun(std::string_view bytes);
[[nodiscard]] Result<ToSrun> decode_to_srun(std::string_view bytes);

// Answers an srun that will get no tasks, and hangs up.
void turn_away(Fd connection, const Error& why);
[[nodiscard]] Error step_has_ended();

}  // namespace muster::wire
