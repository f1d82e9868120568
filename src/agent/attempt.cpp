#include "agent/attempt.h"

#include "base/log.h"
#include "launch/identity.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

bool owes_cleaning(const launch::Record& record) {
  const launch::Progress progress = record.progress();
  if (progress != launch::Progress::kStarted && progress != launch::Progress::kCleaning) return false;
  const Result<launch::Assignment> assignment = record.assignment();
  return assignment && launch::needs_cleaning(assignment->launch.setup);
}

}  // namespace

Attempt::Attempt(wire::EventLoop& loop, const HostFolder& folder, IdentityCache& identities, Allotments& allotments,
                 AttemptKey key, Reporter report)
    : loop_(loop),
      folder_(folder),
      identities_(identities),
      allotments_(allotments),
      key_(key),
      report_(std::move(report)),
      tracking_(folder.tracking(key)),
      retries_(loop, Milliseconds(2), Seconds(1)) {}

void Attempt::note(const Job& job) {
  owner_ = job.uid;
  summary_ = {.attempt = key_, .name = job.spec->name, .started = job.start_time.value_or(TimePoint{})};
  if (const HostShare* share = share_on(job.allocation, folder_.host())) devices_ = share->devices;
}

void Attempt::launch(Launch order) {
  note(order.job);
  if (const Result<> allowed = launch::check_may_become(owner_); !allowed) {
    end({.fate = AttemptFate::kLaunchFailed, .exit = {.code = 1}, .problem = describe(allowed.error())});
    return;
  }
  unlaunched_ = std::move(order);
  try_launch();
}

void Attempt::try_launch() {
  if (!allotments_.devices()) {
    retries_.retry([this] { try_launch(); });
    return;
  }
  const Result<Allotments::Grant> grant = allotments_.grant(*unlaunched_, folder_.host());
  if (!grant) {
    end({.fate = AttemptFate::kLost, .problem = describe(grant.error())});
    return;
  }
  tracking_ = folder_.tracking(key_, grant->controllers);
  auto identity = identities_.find(owner_, unlaunched_->job.gid, IdentityCache::Clock::now());
  if (const Result<> launched = folder_.launch(*unlaunched_, grant->allotment, tracking_, std::move(identity));
      !launched) {
    allotments_.release(key_);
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
  log("{}: job {} waits {}: {}", folder_.host(), key_.job, what, error.cause);
}

bool Attempt::recover() {
  phase_ = Phase::kSupervised;
  const Result<launch::Record> record = launch::Record::open(folder_.record(key_));
  if (record && record->progress() != launch::Progress::kEnded) {
    if (const Result<launch::Assignment> assignment = record->assignment()) {
      note(assignment->launch.job);
      takes_visits_ = assignment->takes_visits;
      tracking_ = assignment->tracking;
      allotments_.restore(key_, assignment->allotment);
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
  } else if (const auto* script = std::get_if<ScriptEnded>(&news)) {
    report_(script_.emplace(*script));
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
    retries_.retry([this] { sweep(); });  // Once this look at the record has let go of its lock.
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
  const bool job_gone = launch::sweep_orphans(tracking_);
  if (launch::sweep_orphans(launch::chore_tracking(tracking_)) && job_gone) {
    clean_up_after_supervisor();
  } else {
    retries_.retry([this] { sweep(); });
  }
}

void Attempt::clean_up_after_supervisor() {
  AttemptEnded last{.fate = AttemptFate::kLost, .problem = std::string(launch::kSupervisorLost)};
  const Result<launch::Record> record = launch::Record::open(folder_.record(key_));
  if (!record || !owes_cleaning(*record)) {
    end(std::move(last));
  } else if (had_heir_) {
    if (record->progress() == launch::Progress::kCleaning) last = record->end().value_or(last);
    last.host_fault = fmt::format(
        "job {}: its supervisor died twice, so its epilog and the removal of its scratch folder may be unfinished",
        key_.job);
    end(std::move(last));
  } else if (const Result<> sent = folder_.send_heir(key_); !sent) {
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
  allotments_.release(key_);
  // The record lacks those that only a supervisor which has since died told of.
  for (const StepEnded& step : end.steps) steps_.erase(step.step);
  for (const auto& [id, step] : std::exchange(steps_, {})) end.steps.push_back(step);
  end.attempt = key_;
  if (!end.problem.empty()) log("{}: job {}: {}", folder_.host(), key_.job, end.problem);
  if (!end.host_fault.empty()) log("{} is to be drained: {}", folder_.host(), end.host_fault);
  end_ = std::move(end);
  report_(*end_);
}

void Attempt::forward(const launch::Instruction& instruction) {
  if (const auto* order = std::get_if<SetSuspended>(&instruction)) allotments_.set_suspended(key_, order->suspended);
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
