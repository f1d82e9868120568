#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/binding.h"
#include "model/commands.h"

namespace muster::cli {

struct StepOptions {
  std::vector<std::string> command;  // With multi_prog: the file, and arguments to add to each of its lines.
  Inheritance inheritance;           // The job's and step's own variables are added on each host.
  std::string work_dir;              // Absolute.
  Streams streams;                   // As given: a pattern, "all", "none" or a task's number.
  bool label{};
  bool unbuffered{};
  bool pty{};
  bool multi_prog{};
  bool preserve_environment{};
  bool kill_on_bad_exit{};
  std::optional<Seconds> wait;  // How long the other tasks may go on after the first has exited; 0 is for ever.
  bool quiet{};
  bool quit_on_interrupt{};
  bool disable_status{};  // -X: an interrupt goes straight to the tasks.
  std::string task_prolog;
  std::string task_epilog;
  std::vector<RecordedOption> container;
  std::optional<bool> pmix;  // If absent, for a step of several tasks on hosts that have it.
  bool torch{};
  CpuBinding cpu_binding;
  GpuBinding gpu_binding;
};

// Finds what would make run_step fail at once, such as a bad --multi-prog file. Call it before allocating.
[[nodiscard]] Result<> check_step_options(const StepOptions& options);

// Starts the step's tasks and carries their streams and signals until all have ended. Returns the worst of their
// statuses, having told the user of each failure. An error means that the step could not be started or followed.
// It takes over the signals that a terminal or scancel may send meanwhile, and restores the signal mask.
[[nodiscard]] Result<ExitStatus> run_step(const StepCreated& created, const StepOptions& options);

}  // namespace muster::cli
