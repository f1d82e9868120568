#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "supervisor/audience.h"
#include "supervisor/job_context.h"
#include "supervisor/mpi_server.h"
#include "supervisor/task_binding.h"
#include "supervisor/task_streams.h"
#include "wire/step_messages.h"

namespace muster::supervisor {

// The processes and streams of one step on this host.
class StepTasks {
 public:
  // The way to srun.
  struct Link {
    std::function<void(const wire::ToSrun&)> send;
    std::function<bool()> has_room;
    wire::Handler on_started;  // After waiting for their PMIx server, the tasks have started or failed to.
  };

  // Starts them all, or does so when the job's prolog has succeeded and their PMIx server is up. The step must have a
  // share of this host. A task that cannot start counts as having failed.
  StepTasks(JobContext& context, Step step, wire::StartTasks request, Link link);
  StepTasks(const StepTasks&) = delete;
  StepTasks& operator=(const StepTasks&) = delete;
  ~StepTasks() { context_.running_steps.erase(this); }

  [[nodiscard]] StepId id() const { return step_.id; }
  [[nodiscard]] Audience& audience() { return audience_; }

  [[nodiscard]] bool feed_input(std::string_view bytes);
  [[nodiscard]] bool interject(std::optional<std::uint32_t> rank, std::string_view bytes) {
    return stand_in_ == 0 && !awaits_mpi_ && inputs_.interject(rank, bytes);
  }
  void resume_output() { outputs_.resume(); }
  void resize(wire::WindowSize size);
  void signal(int signal);
  void tell_mpi_server(const wire::MpiMessage& message);

  // See launch::ProcessSet::repair.
  [[nodiscard]] Result<> repair() { return processes_.repair(); }

  // Without running the epilogs.
  void kill();

  // Writes to the step's standard error, if this is its first host.
  void announce(std::string notice);

  // Returns whether the child was one of these.
  [[nodiscard]] bool take_exit(const ChildExit& child);
  [[nodiscard]] bool all_exited() const { return living_ == 0 && !awaits_mpi_; }

  // After all_exited(), and in this order. Repeat each until it returns true.
  [[nodiscard]] bool sweep();
  [[nodiscard]] bool drain() { return outputs_.drain(); }

  [[nodiscard]] ExitStatus exit() const { return exit_; }
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  struct Task {
    TaskPlace place;
    TaskBinding binding;
    std::vector<std::string> mpi_environment;
    std::optional<launch::Process> process;
    pid_t running = 0;  // The task, and then its epilog.
    std::optional<wire::Timer> epilog_limit;
  };
  using ChildEnds = std::array<Fd, 3>;

  [[nodiscard]] Result<> bind();
  void prepare();
  void mpi_server_answered(wire::MpiReady ready);
  void start_all();
  void write_error(std::string notice);
  [[nodiscard]] bool blame_memory(ExitStatus exit);
  void fail_all(ExitStatus exit, const std::string& problem);
  void start_stand_in();
  void stand_in_exited(ExitStatus exit);
  [[nodiscard]] launch::ProcessSpec spec_of(const Task& task) const;
  [[nodiscard]] Result<> start(Task& task, const launch::Pipe* barrier);
  [[nodiscard]] Result<> connect_terminal(launch::ProcessSpec& spec, ChildEnds& ends);
  [[nodiscard]] Result<> connect_input(const Task& task, launch::ProcessSpec& spec, ChildEnds& ends);
  [[nodiscard]] Result<> connect_output(Task& task, int stream, launch::ProcessSpec& spec, ChildEnds& ends);
  [[nodiscard]] std::string path_of(const wire::Route& route, const Task& task) const;
  [[nodiscard]] TaskOutputs::Sink sink_to_srun(int stream);
  [[nodiscard]] TaskOutputs::Tap tap_for_audience(std::uint32_t rank, int stream);
  void report_exit(const Task& task, ExitStatus exit, std::string problem, bool out_of_memory = false);
  void start_epilog(Task& task);

  JobContext& context_;
  Step step_;
  wire::StartTasks request_;
  Link link_;
  Reach reach_;
  Result<> confined_;
  launch::ProcessSet processes_;
  launch::ProcessSpec common_;
  std::deque<Task> tasks_;
  Audience audience_;
  TaskInputs inputs_;
  TaskOutputs outputs_;
  Fd terminal_;
  pid_t stand_in_ = 0;
  std::optional<MpiServer> mpi_server_;
  bool awaits_mpi_ = false;
  std::vector<int> early_signals_;
  std::vector<wire::MpiMessage> early_mpi_messages_;  // From hosts whose prolog was quicker.
  std::optional<std::string> early_input_;
  std::size_t living_ = 0;
  bool killed_ = false;
  bool measured_ = false;
  std::uint64_t blamed_on_memory_ = 0;
  ExitStatus exit_;
  Usage usage_;
};

}  // namespace muster::supervisor
