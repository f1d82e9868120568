#include "network/relay.h"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"

namespace muster::network {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kFirstMessageBytes = 2048;

// Each takes two descriptors, and no single user may use those up.
std::size_t passages_per_user() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return std::min<std::size_t>(limits::kConnectionsPerUser, files.rlim_cur / 8);
}

}  // namespace

Relay::Passage::Passage(wire::EventLoop& loop) : retries(loop, Milliseconds{20}, Milliseconds{500}) {}

Relay::Relay(wire::EventLoop& loop, Fd listener, Policy policy)
    : loop_(loop),
      policy_(std::move(policy)),
      most_per_user_(passages_per_user()),
      acceptor_(loop, std::move(listener), [this](Fd socket) { admit(std::move(socket)); }) {}

void Relay::leave_leaders_before(std::uint64_t epoch) {
  for (auto next = passages_.begin(); next != passages_.end();) {
    const auto passage = next++;
    if (!passage->splice) {
      passage->retries.reset();
      call(passage);
    } else if (passage->epoch < epoch) {
      drop(passage);
    }
  }
}

void Relay::admit(Fd socket) {
  const Result<wire::Peer> peer = wire::peer_of(socket.get());
  if (!peer) return;
  const auto passage = passages_.emplace(passages_.end(), loop_);
  passage->peer = *peer;
  passage->deadline = Clock::now() + policy_.patience;
  const auto on_message = [this, passage](std::string_view bytes) {
    passage->first_message = bytes;
    call(passage);
  };
  const auto on_partial = [this, passage] {
    if (passage->local->stream().unread_bytes() > kFirstMessageBytes) drop(passage);
  };
  passage->local.emplace(loop_, wire::FrameStream(std::move(socket)),
                         wire::Channel::Handlers{.on_message = on_message,
                                                 .on_close = [this, passage](const Error&) { drop(passage); },
                                                 .on_partial = on_partial});
  if (++counts_[peer->uid] > most_per_user_) {
    refuse(passage,
           {.code = Errc::kTooLarge,
            .cause = fmt::format("you have {} connections through this host's musterd, the limit", most_per_user_),
            .remedy = "let some of your srun, salloc or other commands end first"});
  } else if (!policy_.needs_first_message) {
    call(passage);
  }
}

void Relay::call(Position passage) {
  passage->local->pause();
  const auto on_done = [this, passage](Result<Call::Connection> connection) { take(passage, std::move(connection)); };
  Result<std::unique_ptr<Call>> begun = policy_.call(passage->peer, passage->first_message, on_done);
  if (begun) {
    passage->call = *std::move(begun);
  } else {
    refuse(passage, begun.error());
  }
}

void Relay::take(Position passage, Result<Call::Connection> connection) {
  passage->call.reset();
  // A command that has been interrupted must not take effect after all. An srun's end has to be passed on.
  if (pollfd hang_up{.fd = passage->local->stream().fd()}; !policy_.needs_first_message && ::poll(&hang_up, 1, 0) > 0) {
    drop(passage);
  } else if (connection) {
    if (const auto* accepted = std::get_if<Accepted>(&connection->answer)) passage->epoch = accepted->epoch;
    wire::FrameStream local = std::move(passage->local->stream());
    passage->local.reset();
    passage->splice.emplace(
        loop_, std::move(local), std::move(connection->stream), [this, passage](bool) { drop(passage); },
        keeper_for(*connection));
  } else if (connection.error().code == Errc::kUnreachable && Clock::now() < passage->deadline) {
    passage->retries.retry([this, passage] { call(passage); });
  } else {
    refuse(passage, connection.error());
  }
}

Splice::Keeper Relay::keeper_for(const Call::Connection& connection) {
  const auto* accepted = std::get_if<Accepted>(&connection.answer);
  if (!policy_.keep || accepted == nullptr || !accepted->reusable) return {};
  return [this, address = connection.address](wire::FrameStream stream) {
    policy_.keep({.stream = std::move(stream), .address = address});
  };
}

void Relay::refuse(Position passage, const Error& why) {
  passage->local->send(policy_.encode_refusal(why));
  drop(passage);
}

void Relay::drop(Position passage) {
  if (--counts_[passage->peer.uid] == 0) counts_.erase(passage->peer.uid);
  passages_.erase(passage);
}

}  // namespace muster::network
