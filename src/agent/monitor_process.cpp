#include "agent/monitor_process.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "launch/helper_program.h"

namespace muster::agent {
namespace {

constexpr Seconds kMonitorPatience{8};
// These two double with each failure. A driver can need most of a minute to wake many GPUs.
constexpr Seconds kGrace{8};
constexpr Seconds kPauseAfterFailure{1};
constexpr int kMostDoublings = 5;
constexpr int kAnswersToForgive = 60;
constexpr Milliseconds kExitWait{20};
constexpr Milliseconds kLongestExitWait{1000};
constexpr const char* kRemedy = "run `muster devices` and `dmesg` on the host, and see its musterd.log";

std::string failed_answer(const Error& error) { return monitor::encode(monitor::Answer{.failure = error}); }

// The daemon ignores SIGCHLD, so a child that has exited is no child any more.
bool is_running(pid_t child) { return child > 0 && ::waitpid(child, nullptr, WNOHANG) == 0; }

}  // namespace

MonitorProcess::MonitorProcess(wire::EventLoop& loop, std::string subject, Listener listener)
    : loop_(loop), subject_(std::move(subject)), listener_(std::move(listener)), timer_(loop) {}

bool MonitorProcess::ask(const monitor::Question& question) {
  if (state_ == State::kAsked || state_ == State::kLeaving) return false;
  const Result<> started = state_ == State::kAbsent ? start() : Result<>();
  state_ = State::kAsked;
  if (started) {
    channel_->send(monitor::encode(question));
    timer_.start(kMonitorPatience, [this] { note_delay(); });
  } else {
    timer_.start(Milliseconds{0}, [this, error = started.error()] { give_up(error); });
  }
  return true;
}

void MonitorProcess::dismiss() {
  if (state_ != State::kReady) return;
  failures_ = 0;
  await_exit(kExitWait, Milliseconds{0});
}

Result<> MonitorProcess::start() {
  MUSTER_ASSIGN(launch::HelperProgram helper, launch::start_helper({"muster-monitor", subject_}, failed_answer));
  pid_ = helper.pid;
  const auto on_close = [this](const Error&) {
    give_up({.cause = fmt::format("the monitor of the host's {} has died", subject_), .remedy = kRemedy});
  };
  channel_.emplace(
      loop_, wire::FrameStream(std::move(helper.socket)),
      wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { hear(bytes); }, .on_close = on_close});
  return {};
}

void MonitorProcess::hear(std::string_view bytes) {
  Result<monitor::Answer> answer = monitor::decode_answer(bytes);
  if (!answer || answer->failure) {
    give_up(answer ? *answer->failure : answer.error());
    return;
  }
  timer_.cancel();
  state_ = State::kReady;
  if (failures_ > 0 && ++answers_ >= kAnswersToForgive) failures_ = 0;
  listener_(std::move(answer));
}

void MonitorProcess::note_delay() {
  const Error error{.cause = fmt::format("a query of the host's {} hangs", subject_), .remedy = kRemedy};
  timer_.start(kGrace * (1 << failures_), [this, error] { give_up(error); });
  listener_(std::unexpected(error));
}

void MonitorProcess::give_up(const Error& error) {
  Result<monitor::Answer> outcome = std::unexpected(error);
  await_exit(kExitWait, kPauseAfterFailure * (1 << failures_));
  failures_ = std::min(failures_ + 1, kMostDoublings);
  answers_ = 0;
  if (is_running(pid_)) {
    ::kill(-pid_, SIGKILL);  // With any vendor's tool that it has started.
    ::kill(pid_, SIGKILL);
  }
  listener_(std::move(outcome));
}

// A closed socket is not proof enough: a process can hang on its way out, as it closes a device.
void MonitorProcess::await_exit(Milliseconds wait, Milliseconds rest) {
  state_ = State::kLeaving;
  channel_.reset();
  timer_.start(wait, [this, wait, rest] {
    if (is_running(pid_)) {
      if (wait == kLongestExitWait) ::kill(pid_, SIGKILL);
      await_exit(std::min(2 * wait, kLongestExitWait), rest);
    } else {
      pid_ = 0;
      timer_.start(rest, [this] { state_ = State::kAbsent; });
    }
  });
}

}  // namespace muster::agent
