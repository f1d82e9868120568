#pragma once

#include <optional>
#include <string>

#include "supervisor/job_context.h"

namespace muster::supervisor {

// A job's script, on the job's first host.
class BatchScript {
 public:
  [[nodiscard]] static Result<BatchScript> start(JobContext& context);

  [[nodiscard]] bool running() const { return running_; }
  void signal(int signal) const;

  // Writes to the job's standard error, now or as soon as the script's process has opened it.
  void announce(const std::string& notice);

  // Returns whether the child was the script, and if so notes its end in `end`.
  [[nodiscard]] bool take_exit(const ChildExit& child, AttemptEnded& end);
  [[nodiscard]] bool host_at_fault() const { return process_.host_at_fault(); }

 private:
  BatchScript(const JobContext& context, launch::Process process) : context_(context), process_(std::move(process)) {}

  const JobContext& context_;
  launch::Process process_;
  bool running_ = true;
  std::string unwritten_notice_;
};

// Modulefiles are code, so the job's owner runs them, on the way to the command.
void wrap_in_recipe(launch::ProcessSpec& spec, const JobContext& context, const std::string& recipe);

}  // namespace muster::supervisor
