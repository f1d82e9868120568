#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/visit.h"

// What a visit, and sshd's PAM module, add to the protocol of step_messages.h.
namespace muster::wire {

struct WindowSize {
  std::uint16_t rows{};
  std::uint16_t columns{};
  MUSTER_FIELDS(rows, columns)
};

// In place of StartTasks. From there on a visit goes as a step of one task does.
struct StartVisit {
  VisitKind kind{};
  std::string command;  // For the user's shell, or none for a login shell; with kConnection, the port or path.
  Inheritance inheritance;
  std::string recipe;
  std::optional<WindowSize> terminal;
  std::string host_key;
  std::vector<std::string> keys;
  StepId step{};
  std::optional<std::uint32_t> input_rank;  // An onlooker's input goes to all tasks, or to this one.
  MUSTER_FIELDS(kind, command, inheritance, recipe, terminal, host_key, keys, step, input_rank)
};

// Only root may send an agent these two, in place of AttachStep.
struct FindJobsHere {
  Uid uid{};
  MUSTER_FIELDS(uid)
};

// Moves a process into the job. The supervisor answers.
struct AdoptLogin {
  AttemptKey attempt;
  Uid uid{};
  int pid{};
  MUSTER_FIELDS(attempt, uid, pid)
};

struct JobHere {
  AttemptKey attempt;
  std::string name;
  TimePoint started;
  bool chosen{};
  MUSTER_FIELDS(attempt, name, started, chosen)
};

struct JobsHere {
  std::vector<JobHere> jobs;
  MUSTER_FIELDS(jobs)
};

struct Adopted {
  std::vector<std::string> variables;  // "NAME=value"
  MUSTER_FIELDS(variables)
};

}  // namespace muster::wire
