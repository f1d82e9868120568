#include "faults/supervisor.h"

#include <algorithm>
#include <csignal>

#include "base/overloaded.h"

namespace muster::faults {

Supervisor::Supervisor(World& world, Referee& referee, wire::EventLoop& loop, std::shared_ptr<Record> record,
                       Handlers handlers)
    : world_(world),
      referee_(referee),
      loop_(loop),
      record_(std::move(record)),
      handlers_(std::move(handlers)),
      end_{.attempt = record_->launch.job.key()},
      next_stage_(loop) {
  next_stage_.start(world_.dice.up_to(Milliseconds{200}), [this] { begin(); });
}

void Supervisor::begin() {
  if (agent_) agent_->resume();
  if (record_->progress != launch::Progress::kAssigned) {
    end_.fate = AttemptFate::kLost;
    end_ = record_->end.value_or(end_);
    clean_up();
    return;
  }
  record_->progress = launch::Progress::kStarted;
  stage_ = Stage::kRunning;
  handlers_.on_processes_started();
  if (!record_->launch.payload) return;
  constexpr std::array<Milliseconds, 4> kLongest{Milliseconds{50}, Seconds{10}, Seconds{30}, Seconds{120}};
  const Milliseconds length = world_.dice.between({}, world_.dice.pick(kLongest));
  next_stage_.start(length, [this] { end_job({.code = static_cast<int>(world_.dice.below(2) * 7)}); });
}

void Supervisor::accept(wire::FrameStream stream) {
  agent_.emplace(loop_, std::move(stream),
                 wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                                         .on_close = [this](const Error&) { agent_.reset(); }});
  if (stage_ == Stage::kStarting) agent_->pause();
  for (const StepEnded& step : end_.steps) report(step);
  report_result();
}

void Supervisor::receive(std::string_view bytes) {
  if (stage_ == Stage::kCleaning) return;
  std::visit(Overloaded{[&](const ExpectStep& order) { expect(order.step); }, [&](const Stop& order) { stop(order); },
                        [](const auto&) {}},
             launch::decode_instruction(bytes).value());
}

void Supervisor::expect(const Step& step) {
  if (std::ranges::find(end_.steps, step.id, &StepEnded::step) != end_.steps.end()) return;
  const auto [entry, is_new] = steps_.try_emplace(step.id, loop_);
  if (!is_new) return;
  entry->second.start(world_.dice.up_to(Seconds{20}),
                      [this, id = step.id, exit = exit_of(step.spec)] { end_step(id, exit); });
}

void Supervisor::stop(const Stop& order) {
  if (order.step) {
    end_step(*order.step, {.signal = SIGKILL});
  } else if (order.cause == StopCause::kStale) {
    world_.count(Event::kStaleKilled);
    stage_ = Stage::kStopping;
    next_stage_.start(world_.dice.up_to(Seconds{2}), [this] { end_job({.signal = SIGKILL}); });
  } else if (std::exchange(stage_, Stage::kStopping) == Stage::kRunning) {
    next_stage_.start(world_.dice.up_to(order.wait.value_or(record_->launch.kill_wait)),
                      [this] { end_job({.signal = SIGTERM}); });
  }
}

void Supervisor::end_step(StepId id, ExitStatus exit) {
  if (steps_.erase(id) == 0) return;
  end_.steps.push_back({.attempt = end_.attempt, .step = id, .exit = exit, .abandoned = exit.signal != 0});
  report(end_.steps.back());
}

void Supervisor::end_job(ExitStatus exit) {
  while (!steps_.empty()) end_step(steps_.begin()->first, {.signal = SIGKILL});
  end_.time = world_.now();
  if (record_->launch.payload) {
    end_.exit = exit;
    referee_.script_ended(end_.attempt, exit, stage_ == Stage::kRunning);
  }
  handlers_.on_processes_gone();
  clean_up();
}

void Supervisor::clean_up() {
  stage_ = Stage::kCleaning;
  const bool has_epilog = launch::needs_cleaning(record_->launch.setup);
  if (has_epilog) {
    record_->end = end_;
    record_->progress = launch::Progress::kCleaning;
  }
  report_result();
  next_stage_.start(world_.dice.up_to(has_epilog ? Milliseconds{8000} : Milliseconds{5}), [this] {
    record_->end = end_;
    record_->progress = launch::Progress::kEnded;
    std::exchange(handlers_.on_exit, nullptr)();
  });
}

void Supervisor::report_result() {
  const bool has_result = record_->launch.payload && end_.fate != AttemptFate::kLost;
  if (stage_ == Stage::kCleaning && has_result && launch::needs_cleaning(record_->launch.setup))
    report(ScriptEnded{end_});
}

void Supervisor::report(const launch::News& news) {
  if (agent_) agent_->send(launch::encode(news));
}

}  // namespace muster::faults
