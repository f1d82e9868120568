#include "controller/courier_link.h"

#include <sys/wait.h>

#include <csignal>

#include <fmt/core.h>

#include "launch/helper_program.h"

namespace muster::controller {
namespace {

constexpr Seconds kIdleTime{5};
constexpr Seconds kAllowance{2};  // So that libcurl's own time limit, which says more, comes first.

std::string excuse(const Error& error) { return encode(Receipt{.problem = describe(error)}); }

}  // namespace

void CourierLink::send(const Errand& errand, Listener listener) {
  listener_ = std::move(listener);
  if (const Result<> started = channel_ ? Result<>() : start(); !started) {
    timer_.start(Milliseconds{0}, [this, problem = describe(started.error())] { give_up(problem); });
    return;
  }
  channel_->send(encode(errand));
  timer_.start(errand.time_limit + kAllowance, [this, limit = errand.time_limit] {
    give_up(fmt::format("the delivery took more than {} s, and was stopped", limit.count()));
  });
}

Result<> CourierLink::start() {
  MUSTER_ASSIGN(launch::HelperProgram helper, launch::start_helper({"muster-courier", subject_}, excuse));
  pid_ = helper.pid;
  const auto on_message = [this](std::string_view bytes) {
    finish(decode_receipt(bytes).value_or(Receipt{.problem = "muster-courier is of another release"}));
  };
  const auto on_close = [this](const Error&) { give_up("muster-courier has died; see musterd.log"); };
  channel_.emplace(loop_, wire::FrameStream(std::move(helper.socket)),
                   wire::Channel::Handlers{.on_message = on_message, .on_close = on_close});
  return {};
}

void CourierLink::give_up(std::string problem) {
  // The daemon ignores SIGCHLD, so a child that has exited is no child any more, and its id may be another's.
  if (pid_ > 0 && ::waitpid(pid_, nullptr, WNOHANG) == 0) {
    ::kill(-pid_, SIGKILL);  // With its sendmail.
    ::kill(pid_, SIGKILL);
  }
  pid_ = 0;
  channel_.reset();
  finish({.problem = std::move(problem)});
}

void CourierLink::finish(const Receipt& receipt) {
  timer_.start(kIdleTime, [this] {
    pid_ = 0;
    channel_.reset();
  });
  if (const Listener listener = std::exchange(listener_, nullptr)) listener(receipt);
}

}  // namespace muster::controller
