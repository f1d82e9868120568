#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/checkup.h"
#include "model/commands.h"
#include "model/config.h"
#include "model/telemetry.h"

// What the controller tells agents, and what they report. All but SendSignal and Notify may be repeated without harm.
namespace muster {

// Goes to every host of the job; each gets a supervisor. Only a batch job's first host gets the payload.
struct Launch {
  Job job;
  std::string cluster;
  Seconds kill_wait{};
  std::optional<Payload> payload;
  JobSetup setup;
  Milli host_cpus;  // That the configuration gives the host, which may be more than it has.
  MUSTER_FIELDS(job, cluster, kill_wait, payload, setup, host_cpus)
};

// Lets srun start this step's tasks. The step ends as failed if no srun comes for it.
struct ExpectStep {
  Step step;
  std::string pass;    // What an srun on another host has to show.
  Seconds patience{};  // For such an srun to come back, if its connection breaks.
  MUSTER_FIELDS(step, pass, patience)
};

enum class StopCause : std::uint8_t {
  kFinished,  // The job is over; whatever is left of it ends without a notice.
  kCancelled,
  kTimeLimit,
  kRequeued,
  kHostFailure,
  kStale,  // The controller has given the attempt up: KILL at once.
  kDeviceFailure,
  kIdleDevices,
  kPreempted,
  kResized,
};

// CONT and TERM, and KILL after kill_wait; the job's output says why. A stopped step is killed at once.
struct Stop {
  AttemptKey attempt;
  std::optional<StepId> step;
  StopCause cause{};
  std::optional<Seconds> wait;  // In place of kill_wait.
  std::string detail;           // "job 17 of a partition that outranks its own needs the room"
  MUSTER_FIELDS(attempt, step, cause, wait, detail)
};

// A Stop is to come. The job can read that before the signal of its --signal, which follows, reaches it.
struct ForetellStop {
  AttemptKey attempt;
  StopCause cause{};
  Seconds left{};
  std::string detail;
  MUSTER_FIELDS(attempt, cause, left, detail)
};

struct SendSignal {
  AttemptKey attempt;
  std::optional<StepId> step;  // In place of the target.
  int signal{};
  SignalTarget target{};
  MUSTER_FIELDS(attempt, step, signal, target)
};

struct SetSuspended {
  AttemptKey attempt;
  bool suspended{};
  MUSTER_FIELDS(attempt, suspended)
};

// The attempt's end is stored, so the agent may drop its record.
struct Forget {
  AttemptKey attempt;
  MUSTER_FIELDS(attempt)
};

// Check the host now, and report a Checkup.
struct Recheck {};

struct RenewCertificate {
  std::string certificate;  // For the key that the host has.
  MUSTER_FIELDS(certificate)
};

// A line for the job's owner, in its script's output and those of its steps.
struct Notify {
  AttemptKey attempt;
  std::string text;
  MUSTER_FIELDS(attempt, text)
};

// Someone is watching: report a Sample each second for this long.
struct SampleOften {
  Seconds span{};
  MUSTER_FIELDS(span)
};

// Lets in whoever shows this, for one visit.
struct ExpectVisit {
  AttemptKey attempt;
  std::uint64_t visit_id{};
  std::string pass;
  Seconds patience{};  // As for a step.
  MUSTER_FIELDS(attempt, visit_id, pass, patience)
};

// See ChooseJob.
struct PreferForLogins {
  AttemptKey attempt;
  MUSTER_FIELDS(attempt)
};

struct UserAccess {
  Uid uid{};
  bool admin{};
  std::vector<std::string> keys;  // As lines of authorized_keys.
  bool operator==(const UserAccess&) const = default;
  MUSTER_FIELDS(uid, admin, keys)
};

// Changes the host's AccessList.
struct SetAccess {
  std::vector<UserAccess> users;
  bool whole{};  // There are no others.
  MUSTER_FIELDS(users, whole)
};

// A controller that holds a lease sends a Leadership before any other order, and again whenever that changes.
using Order =
    std::variant<std::monostate, Launch, ExpectStep, Stop, SendSignal, SetSuspended, Forget, Recheck, RenewCertificate,
                 Notify, SampleOften, ForetellStop, ExpectVisit, PreferForLogins, SetAccess, Leadership>;

// Opens an agent's connection. The controller answers with the orders that the host has missed, and the agent
// follows it with every report that it still holds.
struct AgentHello {
  using Reply = Done;
  std::string host;
  std::string address;  // Where srun reaches this agent.
  // Changes when the host reboots or its folder is replaced, either of which may have lost records of attempts.
  std::string instance;
  std::vector<AttemptKey> attempts;  // Each that it has a record of, running or ended.
  bool unchecked{};                  // It has no Checkup yet, and takes no new work until it has reported one.
  std::uint64_t access{};            // The checksum of its AccessList.
  MUSTER_FIELDS(host, address, instance, attempts, unchecked, access)
};

// All of an srun step's tasks on this host have ended.
struct StepEnded {
  AttemptKey attempt;
  StepId step{};
  ExitStatus exit;
  Usage usage;
  bool abandoned{};      // Its srun went away or never came, or its tasks were killed before their end.
  bool out_of_memory{};  // A process of it was killed for that.
  MUSTER_FIELDS(attempt, step, exit, usage, abandoned, out_of_memory)
};

enum class AttemptFate : std::uint8_t {
  kEnded,         // The script exited, or the attempt was stopped.
  kLaunchFailed,  // The script could not be started, and would not start elsewhere either.
  kLost,          // The supervisor died, or the host rebooted.
};

// Nothing of the attempt is left on this host. A Stop for an attempt that the agent does not know gets this too.
struct AttemptEnded {
  AttemptKey attempt;
  AttemptFate fate{};
  ExitStatus exit;  // Of the batch script.
  Usage usage;
  std::optional<TimePoint> time;
  std::string problem;  // For the log and the job's record.
  std::vector<StepEnded> steps;
  std::string host_fault;  // Drains the host, with this as the reason.
  bool out_of_memory{};    // A process of the batch script, and of no step, was killed for that.
  MUSTER_FIELDS(attempt, fate, exit, usage, time, problem, steps, host_fault, out_of_memory)
};

// The batch script and its steps have ended, and the epilog has begun. An AttemptEnded follows that.
struct ScriptEnded {
  AttemptEnded result;
  MUSTER_FIELDS(result)
};

// Sent every kHeartbeatInterval.
struct Heartbeat {};
inline constexpr Seconds kHeartbeatInterval{2};

using Report =
    std::variant<std::monostate, StepEnded, AttemptEnded, Heartbeat, Checkup, ScriptEnded, DevicesFound, Sample>;

}  // namespace muster
