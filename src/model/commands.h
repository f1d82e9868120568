#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/host.h"
#include "model/job_filter.h"
#include "model/step.h"

// What users ask the cluster to do, each with its answer as `Reply`. The answer comes after the change is stored.
namespace muster {

struct Done {};

struct StartEstimate {
  std::optional<TimePoint> time;  // Absent if it waits for something with no known end.
  std::string partition;
  Allocation allocation;
  MUSTER_FIELDS(time, partition, allocation)
};

struct Submitted {
  JobId job{};
  std::string cluster;
  std::vector<std::string> warnings;
  std::optional<StartEstimate> estimate;  // For a trial.
  bool started{};                         // It was given its resources at once.
  bool repeated{};                        // Its key had been used, and this is that job.
  MUSTER_FIELDS(job, cluster, warnings, estimate, started, repeated)
};

// An interactive job belongs to the connection that submitted it, and is cancelled when that closes.
struct Submit {
  using Reply = Submitted;
  JobSpec spec;
  Payload payload;
  std::string array;       // "0-9%2"
  std::string dependency;  // "afterok:12"
  bool hold{};
  bool trial{};                // --test-only: check and estimate, but change nothing.
  std::optional<Uid> as_user;  // Only root may submit for another.
  std::optional<Gid> as_group;
  std::string key;          // If the caller has used it lately, no second job is made.
  std::string fingerprint;  // Of what the key stands for. A repeat must have the same.
  std::uint64_t token{};    // Random. Where the leader can change, it serves as the key if there is none.
  bool again{};             // It has been sent before with this token, and the answer was lost.
  MUSTER_FIELDS(spec, payload, array, dependency, hold, trial, as_user, as_group, key, fingerprint, token, again)
};

// Ends an interactive job with its command's status. Answered once its resources are free.
struct FinishJob {
  using Reply = Done;
  JobId job{};
  ExitStatus exit;
  MUSTER_FIELDS(job, exit)
};

enum class SignalTarget : std::uint8_t {
  kSteps,       // The tasks of srun's steps.
  kBatchShell,  // The batch script's own process.
  kEverything,  // Steps, the script and its children.
};

// With a step in the JobRef, CancelJob and SignalJob touch only that step.
struct CancelJob {};
struct SignalJob {
  int signal{};
  SignalTarget target{};
  MUSTER_FIELDS(signal, target)
};
struct HoldJob {
  bool as_user{};  // uhold: the owner may release it, even if an admin held it.
  MUSTER_FIELDS(as_user)
};
struct ReleaseJob {};
struct RequeueJob {
  bool hold{};
  MUSTER_FIELDS(hold)
};
struct SuspendJob {};
struct ResumeJob {};
struct PromoteJob {};  // scontrol top: ahead of its owner's other waiting jobs.

// One Key=value of `scontrol update`; model/job_edit.h reads it.
struct JobEdit {
  std::string key;
  std::string value;
  MUSTER_FIELDS(key, value)
};
struct EditJob {
  std::vector<JobEdit> edits;
  MUSTER_FIELDS(edits)
};

struct ResizeJob {
  std::optional<std::uint32_t> gpus;  // Absent for its whole range.
  MUSTER_FIELDS(gpus)
};

using JobAction = std::variant<std::monostate, CancelJob, SignalJob, HoldJob, ReleaseJob, RequeueJob, SuspendJob,
                               ResumeJob, PromoteJob, EditJob, ResizeJob>;

struct JobFailure {
  std::string job;  // "12_3"
  Error error;      // Errc::kNotFound for an unknown job and Errc::kEnded for one that is over.
  MUSTER_FIELDS(job, error)
};

struct JobsChanged {
  std::vector<std::string> changed;
  std::vector<JobFailure> failures;
  std::vector<std::string> warnings;
  MUSTER_FIELDS(changed, failures, warnings)
};

// A filter that names no jobs reaches only unfinished ones, and only the caller's own unless an admin asks.
struct ChangeJobs {
  using Reply = JobsChanged;
  JobFilter filter;
  JobAction action;
  MUSTER_FIELDS(filter, action)
};

// How a musterd reaches the one on another host.
struct HostRoute {
  std::string host;
  std::string address;  // Empty for the controller's host.
  std::uint16_t port{};
  std::string key;  // The fingerprint to expect; empty for the controller's.
  MUSTER_FIELDS(host, address, port, key)
};

struct StepCreated {
  Job job;
  Step step;
  std::vector<std::string> agents;  // The socket of each host's agent, in the order of the step's allocation.
  std::string cluster;
  std::vector<HostRoute> routes;  // For those that are not on the caller's machine.
  std::string pass;               // Shows those that the controller has let the caller run this step.
  MUSTER_FIELDS(job, step, agents, cluster, routes, pass)
};

// While other steps hold what it needs, this fails with Errc::kBusy, or with `wait` is answered later.
struct CreateStep {
  using Reply = StepCreated;
  JobRef job;
  StepSpec spec;
  bool wait{};
  MUSTER_FIELDS(job, spec, wait)
};

struct SetHostService {
  using Reply = Done;
  std::string hosts;               // A hostlist, or "ALL".
  std::optional<Service> service;  // Absent to change only the reason.
  std::string reason;
  MUSTER_FIELDS(hosts, service, reason)
};

struct SetPartitionState {
  using Reply = Done;
  std::string partition;
  PartitionState state{};
  MUSTER_FIELDS(partition, state)
};

}  // namespace muster
