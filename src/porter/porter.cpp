#include "porter/porter.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>

#include "launch/descriptors.h"
#include "login/protocol.h"
#include "porter/visit.h"
#include "wire/socket.h"

namespace muster::porter {
namespace {

constexpr std::size_t kQuestionsAtOnce = 256;  // For each caller.
constexpr std::size_t kWorkersPerUser = 64;

[[noreturn]] void serve_in_child(const wire::Home& home, Uid caller, Fd connection, Fd porter) {
  launch::close_all_except({connection.get(), porter.get()});
  (void)std::signal(SIGCHLD, SIG_DFL);  // PAM's modules wait for their helpers.
  serve_visit(home, caller, wire::FrameStream(std::move(connection)), wire::FrameStream(std::move(porter)));
  ::_exit(0);
}

}  // namespace

Porter::Porter(wire::EventLoop& loop, wire::Home home, Fd daemon) : loop_(loop), home_(std::move(home)) {
  const auto admit = [this](std::string_view) {
    Fd connection = daemon_->stream().take_descriptor();
    if (const Result<> forked = fork_for(connection); !forked)
      (void)wire::FrameStream(std::move(connection)).send(login::encode(login::Answer(forked.error())));
  };
  wire::FrameStream stream(std::move(daemon));
  stream.accept_descriptors();
  daemon_.emplace(loop, std::move(stream),
                  wire::Channel::Handlers{.on_message = admit, .on_close = [&loop](const Error&) { loop.stop(); }});
}

Result<> Porter::fork_for(Fd& connection) {
  MUSTER_ASSIGN(const wire::Peer caller, wire::peer_of(connection.get()));
  if (count(caller.uid, false) >= kQuestionsAtOnce)
    return fail(Errc::kBusy, "too many logins are being checked at once", "try again in a moment");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot start a process", "free memory or processes on the portal's host");
  if (pid == 0) serve_in_child(home_, caller.uid, std::move(connection), std::move(theirs));

  const auto child = children_.emplace(children_.end());
  child->counts_against = caller.uid;
  const auto answer = [this, child](std::string_view request) {
    const Result<> permit = judge(*child, request);
    child->channel->send(encode(permit ? PermitVerdict{} : PermitVerdict{.refusal = permit.error()}));
  };
  const auto forget = [this, child](const Error&) { children_.erase(child); };
  child->channel.emplace(loop_, wire::FrameStream(std::move(ours)),
                         wire::Channel::Handlers{.on_message = answer, .on_close = forget});
  return {};
}

Result<> Porter::judge(Child& child, std::string_view request_bytes) {
  MUSTER_ASSIGN(const PermitRequest request, decode_permit_request(request_bytes));
  if (const auto* attempt = std::get_if<LoginTry>(&request))
    return throttle_.charge(*attempt, std::chrono::steady_clock::now());
  if (const auto* refund = std::get_if<Refund>(&request)) throttle_.refund(refund->attempt);
  if (const auto* place = std::get_if<WorkerPlace>(&request)) {
    if (count(place->uid, true) >= kWorkersPerUser) {
      return fail(Errc::kBusy, fmt::format("a user may have {} logins and tokens in use at once", kWorkersPerUser),
                  "end some with `muster token revoke`");
    }
    child.counts_against = place->uid;
    child.keeps_worker = true;
  }
  return {};
}

std::size_t Porter::count(Uid uid, bool keeping_workers) const {
  return std::ranges::count_if(children_, [&](const Child& child) {
    return child.counts_against == uid && child.keeps_worker == keeping_workers;
  });
}

}  // namespace muster::porter
