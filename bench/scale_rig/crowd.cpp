#include "crowd.h"

#include <unistd.h>

#include <cstdlib>

#include "base/log.h"
#include "site.h"
#include "wire/socket.h"

namespace muster::rig {

Crowd::Crowd(wire::EventLoop& loop, wire::Home home, std::span<const Account> accounts)
    : loop_(loop), home_(std::move(home)), pause_(loop) {
  for (const Account& account : accounts) {
    idle_.push_back(static_cast<std::uint32_t>(users_.size()));
    User& user = users_.emplace_back();
    user.account = account;
    user.shell = shell_of(idle_.back());
  }
}

void Crowd::submit(std::uint64_t count) {
  unsent_ += count;
  send_more();
}

void Crowd::send_more() {
  for (; unsent_ > 0 && !idle_.empty() && !pause_.running(); --unsent_, idle_.pop_front()) {
    const std::uint32_t number = idle_.front();
    User& user = users_[number];
    if (!connect(user)) {
      pause_.start(Milliseconds{100}, [this] { send_more(); });
      return;
    }
    Submit request = make_submission(number, ++serial_, random_);
    request.payload.inheritance = user.shell;
    user.conversation->ask(std::move(request), [this, number](const wire::ReplyBody& reply) { hear(number, reply); });
  }
}

bool Crowd::connect(User& user) {
  if (user.conversation && user.conversation->is_open()) return true;
  if (::setegid(user.account.gid) != 0 || ::seteuid(user.account.uid) != 0) std::abort();
  Result<Fd> socket = wire::connect_to(home_.socket());
  if (::seteuid(0) != 0 || ::setegid(0) != 0) std::abort();
  if (!socket) return false;
  user.conversation.emplace(loop_, wire::FrameStream(*std::move(socket)));
  return true;
}

void Crowd::hear(std::uint32_t user, const wire::ReplyBody& reply) {
  if (const auto* accepted = std::get_if<Submitted>(&reply)) {
    ++submitted_;
    last_job_ = std::max(last_job_, accepted->job);
  } else if (!users_[user].conversation->is_open()) {
    ++unsent_;
  } else {
    log("a job is refused, so the figures would mean nothing: {}", describe(std::get<Error>(reply)));
    std::_Exit(EXIT_FAILURE);
  }
  idle_.push_back(user);
  send_more();
}

}  // namespace muster::rig
