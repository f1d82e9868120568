#pragma once

#include "supervisor/task_streams.h"
#include "supervisor/visit_purpose.h"

namespace muster::supervisor {

// A visitor's shell, ssh server or connection. What it leaves running in the background stays until the job ends.
class VisitProgram final : public VisitPurpose {
 public:
  VisitProgram(JobContext& context, const wire::StartVisit& request, Line line);
  ~VisitProgram() override;

  void receive(const wire::FromSrun& message) override;
  void resume() override;
  void announce(std::string_view lines) override;
  [[nodiscard]] std::optional<pid_t> shell() const override;
  void take_exit(const ChildExit& child) override;

 private:
  [[nodiscard]] Result<> start(const wire::StartVisit& request);
  [[nodiscard]] Result<> connect_terminal(wire::WindowSize size, launch::ProcessSpec& spec,
                                          std::vector<Fd>& child_ends);
  [[nodiscard]] Result<> connect_pipes(launch::ProcessSpec& spec, std::vector<Fd>& child_ends);
  void pass_on(Fd source, bool is_error);
  void finish_if_done();

  JobContext& context_;
  Line line_;
  bool awaits_end_of_output_;  // As ssh does, for a command whose children write after its exit.
  bool has_person_;
  bool is_interactive_shell_;
  TaskInputs inputs_;
  TaskOutputs outputs_;
  Fd terminal_;
  std::optional<launch::Process> process_;
  std::optional<wire::TaskExited> end_;
  bool finished_ = false;
};

// What a login through sshd is told of its job.
[[nodiscard]] Environment login_variables(JobContext& context);

}  // namespace muster::supervisor
