#include "agent/attempt.h"

#include "base/log.h"
#include "launch/identity.h"
#include "wire/socket.h"

namespace muster::agent {

Attempt::Attempt(wire::EventLoop& loop, const HostFolder& folder, IdentityCache& identities, AttemptKey key,
                 Reporter report)
    : loop_(loop),
      folder_(folder),
      identities_(identities),
      key_(key),
      report_(std::move(report)),
      tracking_(folder.tracking(key)),
      retries_(loop, Milliseconds(2), Seconds(1)) {}

void Attempt::launch(Launch order) {
  owner_ = order.job.uid;
  if (const Result<> allowed = launch::check_may_become(owner_); !allowed) {
    end({.fate = AttemptFate::kLaunchFailed, .exit = {.code = 1}, .problem = describe(allowed.error())});
    return;
  }
  unlaunched_ = std::move(order);
  try_launch();
}

void Attempt::try_launch() {
  auto identity = identities_.find(owner_, unlaunched_->job.gid, IdentityCache::Clock::now());
  if (const Result<> launched = folder_.launch(*unlaunched_, std::move(identity)); !launched) {
    if (std::exchange(last_problem_, launched.error().cause) != launched.error().cause) {
      log("{}: job {} waits to start: {}", folder_.host(), key_.job, last_problem_);
    }
    retries_.retry([this] { try_launch(); });
    return;
  }
  unlaunched_.reset();
  phase_ = Phase::kSupervised;
  if (!connect()) (void)examine(true);
}

bool Attempt::recover() {
  phase_ = Phase::kSupervised;
  const Result<launch::Record> record = launch::Record::open(folder_.record(key_));
  if (record && record->progress() != launch::Progress::kEnded) {
    if (const Result<launch::Assignment> assignment = record->assignment()) {
      owner_ = assignment->launch.job.uid;
      tracking_ = assignment->tracking;
    }
  }
  return connect() || examine(false) != Verdict::kDiscard;
}

void Attempt::end_unlaunched() { end({.fate = AttemptFate::kEnded}); }

bool Attempt::connect() {
  Result<Fd> socket = wire::connect_to(folder_.socket(key_));
  if (!socket) return false;
  const auto on_message = [this](std::string_view bytes) { receive(bytes); };
  const auto on_close = [this](const Error&) {
    supervisor_.reset();
    (void)examine(true);
  };
  supervisor_.emplace(loop_, wire::FrameStream(*std::move(socket)),
                      wire::Channel::Handlers{.on_message = on_message, .on_close = on_close});
  for (const std::string& instruction : std::exchange(unforwarded_, {})) supervisor_->send(instruction);
  return true;
}

void Attempt::receive(std::string_view bytes) {
  launch::News news = launch::decode_news(bytes).value_or(std::monostate());
  if (const auto* step = std::get_if<StepEnded>(&news)) {
    if (steps_.emplace(step->step, *step).second) report_(*step);
  } else if (auto* identity = std::get_if<launch::Identity>(&news)) {
    identities_.add(std::move(*identity), IdentityCache::Clock::now());
  }
}

Verdict Attempt::examine(bool known_to_controller) {
  const Result<launch::Record> record = launch::Record::open(folder_.record(key_));
  // A record that cannot be opened for now, say for want of descriptors, may well have a supervisor.
  Finding finding{.locked = !record && record.error().code != Errc::kNotFound,
                  .progress = launch::Progress::kStarted,
                  .known_to_controller = known_to_controller};
  if (record) {
    finding.locked = record->locked_by_another();
    finding.progress = record->progress();
  }

  const Verdict verdict = judge(finding);
  if (verdict == Verdict::kReconnect) {
    retries_.retry([this] {
      if (!connect()) (void)examine(true);
    });
  } else if (verdict == Verdict::kDiscard) {
    (void)launch::sweep_orphans(tracking_);  // An empty cgroup, at most.
    folder_.remove(key_);
  } else if (verdict == Verdict::kSweep || !take_end_from(*record)) {
    phase_ = Phase::kOrphaned;
    retries_.reset();
    sweep();
  }
  return verdict;
}

// False if the end that it holds cannot be read.
bool Attempt::take_end_from(const launch::Record& record) {
  Result<AttemptEnded> ended = record.end();
  if (!ended) return false;
  end(*std::move(ended));
  return true;
}

void Attempt::sweep() {
  if (!launch::sweep_orphans(tracking_)) {
    retries_.retry([this] { sweep(); });
    return;
  }
  AttemptEnded lost{.fate = AttemptFate::kLost, .problem = "its supervisor died, or the host restarted"};
  for (const auto& [id, step] : steps_) lost.steps.push_back(step);
  end(std::move(lost));
}

void Attempt::end(AttemptEnded end) {
  phase_ = Phase::kEnded;
  retries_.reset();
  unlaunched_.reset();
  steps_.clear();
  end.attempt = key_;
  if (!end.problem.empty()) log("{}: job {}: {}", folder_.host(), key_.job, end.problem);
  end_ = std::move(end);
  report_(*end_);
}

void Attempt::forward(const launch::Instruction& instruction) {
  if (supervisor_) {
    supervisor_->send(launch::encode(instruction));
  } else {
    unforwarded_.push_back(launch::encode(instruction));
  }
}

void Attempt::repeat_reports() const {
  for (const auto& [id, step] : steps_) report_(step);
  if (end_) report_(*end_);
}

bool Attempt::takes_connections() { return supervisor_ && supervisor_->stream().unsent_bytes() == 0; }

void Attempt::hand_over(const wire::AttachStep& request, Fd connection) {
  supervisor_->send(launch::encode(request), std::move(connection));
}

}  // namespace muster::agent
