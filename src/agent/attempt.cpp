#include "agent/attempt.h"

#include "base/log.h"

namespace muster::agent {

Attempt::Attempt(wire::EventLoop& loop, const std::string& host, AttemptKey key, std::unique_ptr<Berth> berth,
                 Reporter report)
    : loop_(loop),
      host_(host),
      key_(key),
      berth_(std::move(berth)),
      report_(std::move(report)),
      retries_(loop, Milliseconds(2), Seconds(1)) {}

void Attempt::note(const Job& job) {
  owner_ = job.uid;
  summary_ = {.attempt = key_, .name = job.spec->name, .started = job.start_time.value_or(TimePoint{})};
  if (const HostShare* share = share_on(job.allocation, host_)) devices_ = share->devices;
}

void Attempt::launch(Launch order) {
  note(order.job);
  if (const Result<> allowed = berth_->check_owner(owner_); !allowed) {
    end({.fate = AttemptFate::kLaunchFailed, .exit = {.code = 1}, .problem = describe(allowed.error())});
    return;
  }
  unlaunched_ = std::move(order);
  try_launch();
}

void Attempt::try_launch() {
  const Result<bool> allotted = berth_->allot(*unlaunched_);
  if (!allotted) {
    end({.fate = AttemptFate::kLost, .problem = describe(allotted.error())});
    return;
  }
  if (!*allotted) {
    retries_.retry([this] { try_launch(); });
    return;
  }
  if (const Result<> launched = berth_->launch(*unlaunched_); !launched) {
    berth_->release();
    note_delay("to start", launched.error());
    retries_.retry([this] { try_launch(); });
    return;
  }
  unlaunched_.reset();
  phase_ = Phase::kSupervised;
  if (!connect()) (void)examine(true);
}

void Attempt::note_delay(std::string_view what, const Error& error) {
  if (std::exchange(last_problem_, error.cause) == error.cause) return;
  log("{}: job {} waits {}: {}", host_, key_.job, what, error.cause);
}

bool Attempt::recover() {
  phase_ = Phase::kSupervised;
  if (const std::optional<launch::Assignment> assignment = berth_->restore()) {
    note(assignment->launch.job);
    takes_visits_ = assignment->takes_visits;
  }
  return connect() || examine(false) != Verdict::kDiscard;
}

void Attempt::end_unlaunched() { end({.fate = AttemptFate::kEnded}); }

bool Attempt::connect() {
  Result<wire::FrameStream> stream = berth_->call_supervisor();
  if (!stream) return false;
  const auto on_message = [this](std::string_view bytes) { receive(bytes); };
  const auto on_close = [this](const Error&) {
    supervisor_.reset();
    (void)examine(true);
  };
  supervisor_.emplace(loop_, *std::move(stream),
                      wire::Channel::Handlers{.on_message = on_message, .on_close = on_close});
  for (const std::string& instruction : std::exchange(unforwarded_, {})) supervisor_->send(instruction);
  return true;
}

void Attempt::receive(std::string_view bytes) {
  launch::News news = launch::decode_news(bytes).value_or(std::monostate());
  if (const auto* step = std::get_if<StepEnded>(&news)) {
    if (steps_.emplace(step->step, *step).second) report_(*step);
  } else if (const auto* script = std::get_if<ScriptEnded>(&news)) {
    report_(script_.emplace(*script));
  } else if (auto* identity = std::get_if<launch::Identity>(&news)) {
    berth_->remember(std::move(*identity));
  }
}

Verdict Attempt::examine(bool known_to_controller) {
  Result<RecordView> record = berth_->read_record();
  // A record that cannot be opened for now, say for want of descriptors, may well have a supervisor.
  Finding finding{.locked = !record && record.error().code != Errc::kNotFound,
                  .progress = launch::Progress::kStarted,
                  .known_to_controller = known_to_controller};
  if (record) {
    finding.locked = record->locked;
    finding.progress = record->progress;
  }

  const Verdict verdict = judge(finding);
  if (verdict == Verdict::kReconnect) {
    retries_.retry([this] {
      if (!connect()) (void)examine(true);
    });
  } else if (verdict == Verdict::kDiscard) {
    (void)berth_->sweep();  // An empty cgroup, at most.
    berth_->remove_record();
  } else if (verdict == Verdict::kReportEnd && record->end) {
    end(*std::move(record->end));
  } else {
    phase_ = Phase::kOrphaned;
    retries_.reset();
    retries_.retry([this] { sweep(); });
  }
  return verdict;
}

void Attempt::sweep() {
  if (berth_->sweep()) {
    clean_up_after_supervisor();
  } else {
    retries_.retry([this] { sweep(); });
  }
}

void Attempt::clean_up_after_supervisor() {
  AttemptEnded last{.fate = AttemptFate::kLost, .problem = std::string(launch::kSupervisorLost)};
  const Result<RecordView> record = berth_->read_record();
  if (!record || !record->owes_cleaning) {
    end(std::move(last));
  } else if (had_heir_) {
    if (record->progress == launch::Progress::kCleaning) last = record->end.value_or(last);
    last.host_fault = fmt::format(
        "job {}: its supervisor died twice, so its epilog and the removal of its scratch folder may be unfinished",
        key_.job);
    end(std::move(last));
  } else if (const Result<> sent = berth_->send_heir(); !sent) {
    note_delay("for its clean-up", sent.error());
    retries_.retry([this] { clean_up_after_supervisor(); });
  } else {
    had_heir_ = true;
    phase_ = Phase::kSupervised;
    if (!connect()) (void)examine(true);
  }
}

void Attempt::end(AttemptEnded end) {
  phase_ = Phase::kEnded;
  retries_.reset();
  unlaunched_.reset();
  berth_->release();
  // The record lacks those that only a supervisor which has since died told of.
  for (const StepEnded& step : end.steps) steps_.erase(step.step);
  for (const auto& [id, step] : std::exchange(steps_, {})) end.steps.push_back(step);
  end.attempt = key_;
  if (!end.problem.empty()) log("{}: job {}: {}", host_, key_.job, end.problem);
  if (!end.host_fault.empty()) log("{} is to be drained: {}", host_, end.host_fault);
  end_ = std::move(end);
  report_(*end_);
}

void Attempt::forward(const launch::Instruction& instruction) {
  if (const auto* order = std::get_if<SetSuspended>(&instruction)) berth_->set_suspended(order->suspended);
  if (supervisor_) {
    supervisor_->send(launch::encode(instruction));
  } else {
    unforwarded_.push_back(launch::encode(instruction));
  }
}

void Attempt::repeat_reports() const {
  for (const auto& [id, step] : steps_) report_(step);
  if (script_ && !end_) report_(*script_);
  if (end_) report_(*end_);
}

bool Attempt::takes_connections() { return supervisor_ && supervisor_->stream().unsent_bytes() == 0; }

void Attempt::hand_over(const launch::Instruction& request, Fd connection) {
  supervisor_->send(launch::encode(request), std::move(connection));
}

}  // namespace muster::agent
