#pragma once

#include <optional>

#include "supervisor/srun_link.h"
#include "supervisor/step_tasks.h"
#include "wire/backoff.h"

namespace muster::supervisor {

// One step's life on this host: it needs both the controller's word and its srun, in either order, and then lasts
// until its tasks are gone and srun has taken their output.
class StepRun {
 public:
  // `on_over` is called from the loop or from any method; it must not destroy the StepRun.
  StepRun(JobContext& context, StepId id, wire::Handler on_over);

  void expect(ExpectStep order);
  void attach(const wire::AttachStep& call, Fd connection);

  void signal(int signal);

  // Tells the output and srun; the caller signals. A step that has not started never will.
  void announce_stop(StopCause cause);

  void announce_saving();

  // Also stops waiting for srun before long.
  void kill();

  [[nodiscard]] bool take_exit(const ChildExit& child);

  [[nodiscard]] bool over() const { return phase_ == Phase::kOver; }

  // Once it is over. Absent if the controller never announced the step.
  [[nodiscard]] std::optional<StepEnded> report() const;

 private:
  enum class Phase : std::uint8_t { kWaiting, kRunning, kDelivering, kOver };

  void attach_relayed(const wire::AttachStep& call, Fd connection);
  void make_link(bool relayed);
  void resume_output();
  void receive(wire::FromSrun message);
  void start(wire::StartTasks request);
  void end_tasks(bool gently);
  void lose_srun();
  void refuse(std::string cause);
  void advance();
  void finish();
  void send(const wire::ToSrun& message);
  [[nodiscard]] bool has_room();

  JobContext& context_;
  StepId id_;
  wire::Handler on_over_;
  Phase phase_ = Phase::kWaiting;
  std::optional<Step> step_;
  std::string pass_;
  MeetingPorts::Loan port_;  // On the step's first host.
  Seconds return_patience_{};
  std::optional<std::pair<wire::AttachStep, Fd>> early_call_;  // A relayed one, until there is a pass to judge it by.
  std::optional<SrunLink> srun_;
  std::optional<StepTasks> tasks_;
  wire::Timer patience_;  // For srun: to come, or to take the last output.
  wire::Timer kill_timer_;
  wire::Backoff sweeps_;
  bool swept_ = false;
  bool announced_ = false;
  bool abandoned_ = false;
};

}  // namespace muster::supervisor
