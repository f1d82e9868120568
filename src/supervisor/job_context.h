#pragma once

#include <sys/resource.h>

#include <optional>
#include <set>
#include <string>

#include "launch/process.h"
#include "launch/record.h"
#include "supervisor/meeting_ports.h"
#include "supervisor/reach.h"
#include "supervisor/scratch.h"
#include "supervisor/socket_folder.h"
#include "wire/event_loop.h"

namespace muster::supervisor {

class StepTasks;

inline constexpr std::string_view kJobHasEnded = "the job has ended";

// What the script and the steps of one attempt share.
struct JobContext {
  JobContext(wire::EventLoop& event_loop, launch::Assignment given);

  [[nodiscard]] const Job& job() const { return assignment.launch.job; }

  [[nodiscard]] const HostShare& share() const { return *share_on(job().allocation, assignment.host); }
  [[nodiscard]] Reach reach() const { return {assignment.allotment, share()}; }

  // Sets the job's limits, if it is to have any. Nothing of the job may run after a failure.
  [[nodiscard]] Result<> confine();

  // Makes the set at its first use, and checks that the job's limits hold.
  [[nodiscard]] Result<launch::ProcessSet*> open_visit_processes();

  // Only if the site has a scratch folder.
  [[nodiscard]] Scratch scratch() const { return {assignment.launch.setup.scratch, job().id, assignment.host}; }

  // The part of a process's description that is the same for scripts and tasks.
  [[nodiscard]] launch::ProcessSpec process_spec(const Inheritance& inheritance) const;

  // The line that tells a job's or step's output why it is being stopped; empty if the cause needs none.
  [[nodiscard]] std::string stop_notice(std::optional<StepId> step, StopCause cause) const;

  // The line for a preempted job that runs on until its grace period is over.
  [[nodiscard]] std::string preemption_warning(Seconds left) const;

  // A line that is no error.
  [[nodiscard]] std::string remark(std::string_view text) const;

  // The line that says how much memory the script or step had when some of it was killed; empty if none was.
  [[nodiscard]] std::string memory_notice(StepId step, const launch::MemoryUse& use) const;

  wire::EventLoop& loop;
  launch::Assignment assignment;
  launch::Identity identity;
  launch::ProcessSet processes;
  std::optional<launch::ProcessSet> script_processes;  // If the job is confined.
  std::optional<launch::ProcessSet> visit_processes;
  SocketFolder visit_sockets;
  MeetingPorts ports{job().id};
  std::set<StepTasks*> running_steps;
  std::set<StepId> steps_out_of_memory;
  bool stopping = false;  // The job has had its TERM, and its KILL is timed.
  bool killing = false;
  bool suspended = false;

  // Open until the prolog has succeeded: whoever reads it waits until then.
  launch::Pipe gate;
  std::string prolog_fault;
};

struct ChildExit {
  pid_t pid{};
  ExitStatus status;
  Usage usage;
};

// Any descendant of the supervisor, other than those that never end by themselves: a container's keeper, and `shells`.
[[nodiscard]] bool has_programs_left(std::span<const pid_t> shells);

// A child that has exited, if there is one.
[[nodiscard]] std::optional<ChildExit> reap_child();

}  // namespace muster::supervisor
