#include "supervisor/step_run.h"

#include <csignal>

#include "base/overloaded.h"

namespace muster::supervisor {
namespace {

constexpr Seconds kAttachPatience{60};
constexpr Seconds kDeliveryPatience{5};

// An srun that ends because its job is being stopped may be heard of just before the stop itself. Its tasks are
// then owed their TERM and the time until KILL.
constexpr Milliseconds kStopInFlight{100};

void turn_away_second(Fd connection) {
  wire::turn_away(std::move(connection), {.code = Errc::kEnded, .cause = "the step has had its srun already"});
}

}  // namespace

StepRun::StepRun(JobContext& context, StepId id, wire::Handler on_over)
    : context_(context),
      id_(id),
      on_over_(std::move(on_over)),
      patience_(context.loop),
      kill_timer_(context.loop),
      sweeps_(context.loop, Milliseconds(1), Seconds(1)) {
  patience_.start(kAttachPatience, [this] { refuse("the step was not started in time"); });
}

void StepRun::expect(ExpectStep order) {
  if (step_ || over()) return;
  step_ = std::move(order.step);
  pass_ = std::move(order.pass);
  return_patience_ = order.patience;
  if (!share_on(step_->allocation, context_.assignment.host)) {
    refuse("the step has no share of this host");
    return;
  }
  if (step_->allocation.front().host == context_.assignment.host) port_ = context_.ports.lend();
  if (srun_) srun_->greet();
  if (auto early = std::exchange(early_call_, std::nullopt)) attach_relayed(early->first, std::move(early->second));
}

void StepRun::attach(const wire::AttachStep& call, Fd connection) {
  if (call.relayed && !step_) {
    early_call_.emplace(call, std::move(connection));
  } else if (call.relayed) {
    attach_relayed(call, std::move(connection));
  } else if (srun_ || phase_ != Phase::kWaiting) {
    turn_away_second(std::move(connection));
  } else {
    make_link(false);
    srun_->connect(std::move(connection), 0);
    if (step_) srun_->greet();
  }
}

void StepRun::attach_relayed(const wire::AttachStep& call, Fd connection) {
  if (!is_same_secret(call.pass, pass_)) {
    wire::turn_away(std::move(connection),
                    {.code = Errc::kDenied,
                     .cause = "Access/permission denied: the controller has not given this step to that srun"});
  } else if (srun_ ? !srun_->relayed() : phase_ != Phase::kWaiting) {
    turn_away_second(std::move(connection));
  } else if (call.gone) {
    lose_srun();
  } else {
    if (!srun_) make_link(true);
    srun_->connect(std::move(connection), call.received);
    resume_output();
  }
}

void StepRun::make_link(bool relayed) {
  srun_.emplace(context_.loop, relayed, return_patience_,
                SrunLink::Handlers{.on_message = [this](wire::FromSrun message) { receive(std::move(message)); },
                                   .on_room = [this] { resume_output(); },
                                   .on_lost = [this] { lose_srun(); },
                                   .meeting_port = [this] { return port_ ? *port_ : std::uint16_t{}; }});
}

void StepRun::resume_output() {
  if (tasks_) tasks_->resume_output();
  advance();
}

void StepRun::receive(wire::FromSrun message) {
  if (std::holds_alternative<wire::Farewell>(message)) {
    srun_->send_last_word(wire::step_has_ended());
    lose_srun();
  } else if (auto* request = std::get_if<wire::StartTasks>(&message); request && step_ && phase_ == Phase::kWaiting) {
    start(std::move(*request));
  } else if (phase_ == Phase::kRunning) {
    std::visit(Overloaded{[&](const wire::Input& input) {
                            if (!tasks_->feed_input(input.bytes)) lose_srun();
                          },
                          [&](const wire::SignalTasks& order) { signal(order.signal); },
                          [&](const wire::EndTasks& order) { end_tasks(order.gently); },
                          [&](const wire::MpiMessage& news) { tasks_->tell_mpi_server(news); },
                          [&](const wire::WindowSize& size) { tasks_->resize(size); }, [](const auto&) {}},
               message);
  }
}

void StepRun::start(wire::StartTasks request) {
  patience_.cancel();
  phase_ = Phase::kRunning;
  tasks_.emplace(context_, *step_, std::move(request),
                 StepTasks::Link{.send = [this](const wire::ToSrun& message) { send(message); },
                                 .has_room = [this] { return has_room(); },
                                 .on_started = [this] { advance(); }});
  advance();
}

void StepRun::signal(int signal) {
  if (phase_ == Phase::kRunning) tasks_->signal(signal);
}

void StepRun::announce_stop(StopCause cause) {
  if (phase_ == Phase::kWaiting) refuse("the step was stopped before it started");
  if (phase_ != Phase::kRunning || tasks_->all_exited() || std::exchange(announced_, true)) return;
  tasks_->announce(context_.stop_notice(id_, cause));
  send(wire::TasksStopping{});
}

void StepRun::announce_saving() {
  if (phase_ == Phase::kRunning) send(wire::TasksSaving{});
}

void StepRun::end_tasks(bool gently) {
  if (context_.stopping || tasks_->all_exited()) return;
  if (gently) {
    if (kill_timer_.running()) return;
    if (!std::exchange(announced_, true)) tasks_->announce(context_.stop_notice(id_, StopCause::kCancelled));
    signal(SIGCONT);
    signal(SIGTERM);
  } else if (std::exchange(abandoned_, true)) {
    return;
  }
  kill_timer_.start(gently ? context_.assignment.launch.kill_wait : kStopInFlight, [this] {
    if (context_.stopping || phase_ != Phase::kRunning) return;
    announce_stop(StopCause::kCancelled);
    tasks_->kill();
  });
}

void StepRun::kill() {
  if (phase_ == Phase::kWaiting) refuse("the step was stopped before it started");
  if (phase_ == Phase::kRunning && !tasks_->all_exited()) {
    abandoned_ = true;
    tasks_->kill();
  }
  if (srun_ && !patience_.running()) patience_.start(kDeliveryPatience, [this] { lose_srun(); });
}

bool StepRun::take_exit(const ChildExit& child) {
  if (!tasks_ || !tasks_->take_exit(child)) return false;
  advance();
  return true;
}

void StepRun::lose_srun() {
  srun_.reset();
  if (phase_ == Phase::kRunning) {
    end_tasks(false);
    resume_output();
  } else {
    finish();
  }
}

void StepRun::refuse(std::string cause) {
  if (srun_) srun_->send_last_word({.code = Errc::kEnded, .cause = std::move(cause)});
  finish();
}

void StepRun::advance() {
  if (phase_ != Phase::kRunning || !tasks_->all_exited()) return;
  swept_ = swept_ || tasks_->sweep();
  if (!swept_) {
    sweeps_.retry([this] { advance(); });
  } else if (tasks_->drain()) {
    phase_ = Phase::kDelivering;
    send(wire::TasksFinished{});
    if (!srun_) finish();
  }
}

void StepRun::finish() {
  srun_.reset();
  patience_.cancel();
  if (std::exchange(phase_, Phase::kOver) != Phase::kOver) on_over_();
}

std::optional<StepEnded> StepRun::report() const {
  if (!step_) return std::nullopt;
  return StepEnded{.attempt = context_.job().key(),
                   .step = id_,
                   .exit = tasks_ ? tasks_->exit() : ExitStatus{.signal = SIGKILL},
                   .usage = tasks_ ? tasks_->usage() : Usage{},
                   .abandoned = abandoned_ || !tasks_};
}

void StepRun::send(const wire::ToSrun& message) {
  if (srun_) srun_->send(message);
}

bool StepRun::has_room() { return !srun_ || srun_->has_room(); }

}  // namespace muster::supervisor
