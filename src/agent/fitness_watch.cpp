#include "agent/fitness_watch.h"

#include <csignal>

#include "base/log.h"
#include "base/system.h"
#include "launch/helper_program.h"
#include "model/check_round.h"

namespace muster::agent {
namespace {

constexpr Seconds kStartPatience{30};  // For the doctor to say how long its checks may take.
constexpr Seconds kPauseAfterFault{10};
constexpr const char* kFaultRemedy = "run `muster doctor` on the host, and see its musterd.log";

std::string excuse(const Error& error) {
  return encode_round_news({.checkup = missed_round(Grade::kFail, error), .wait = kPauseAfterFault});
}

Result<launch::HelperProgram> start_doctor(const wire::Home& home, const std::string& host, bool thorough) {
  std::vector<std::string> command{"muster-admin", "doctor", "--for-agent=" + home.path, "--host=" + host};
  if (!thorough) command.emplace_back("--routine");
  return launch::start_helper(std::move(command), excuse);
}

}  // namespace

FitnessWatch::FitnessWatch(wire::EventLoop& loop, wire::Home home, std::string host, Reporter report)
    : loop_(loop), home_(std::move(home)), host_(std::move(host)), report_(std::move(report)), timer_(loop) {}

void FitnessWatch::recheck() {
  asked_ = true;
  if (!doctor_) start_round();
}

void FitnessWatch::start_round() {
  concluded_ = false;
  was_asked_ = std::exchange(asked_, false);
  const bool thorough = was_asked_ || !latest_ || !latest_->hardware;
  auto started = start_doctor(home_, host_, thorough);
  if (!started) {
    give_up(started.error());
    end_round();
    return;
  }
  doctor_pid_ = started->pid;
  doctor_.emplace(loop_, wire::FrameStream(std::move(started->socket)),
                  wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { hear(bytes); },
                                          .on_close = [this](const Error&) { end_round(); }});
  allow(kStartPatience);
}

void FitnessWatch::allow(Seconds time) {
  timer_.start(time, [this] {
    ::kill(doctor_pid_, SIGKILL);
    give_up({.cause = "they did not finish in time", .remedy = kFaultRemedy});
  });
}

void FitnessWatch::hear(std::string_view bytes) {
  Result<RoundNews> news = decode_round_news(bytes);
  if (!news) {
    give_up(news.error());
  } else if (news->checkup) {
    conclude(*std::move(news->checkup), news->wait);
  } else {
    allow(news->wait);
  }
}

void FitnessWatch::conclude(Checkup checkup, Seconds pause) {
  if (std::exchange(concluded_, true)) return;
  pause_ = was_asked_ ? out_of_step(pause, random_bits()) : pause;
  const std::string failures = summarise_failures(checkup.checks);
  const bool says_nothing = failures.empty() && is_missed_round(checkup);
  if (!says_nothing && std::exchange(logged_failures_, failures) != failures) {
    log("{}: {}", host_, failures.empty() ? "no check fails any more" : "a check fails: " + failures);
  }
  if (latest_ && !checkup.hardware) checkup.hardware = latest_->hardware;
  report_(latest_.emplace(std::move(checkup)));
}

void FitnessWatch::give_up(const Error& error) { conclude(missed_round(Grade::kFail, error), kPauseAfterFault); }

void FitnessWatch::end_round() {
  give_up({.cause = "muster-admin ended without a result", .remedy = kFaultRemedy});  // Unless it gave one.
  doctor_.reset();
  timer_.start(asked_ ? Milliseconds{0} : pause_, [this] { start_round(); });
}

}  // namespace muster::agent
