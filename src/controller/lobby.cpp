#include "controller/lobby.h"

#include <poll.h>

#include "wire/client.h"
#include "wire/socket.h"

namespace muster::controller {
namespace {

constexpr Seconds kLobbyPatience = wire::kConnectPatience - Seconds{2};  // As a relay's.
constexpr std::size_t kMostGuests = 512;

bool has_hung_up(const Fd& socket) {
  pollfd event{.fd = socket.get()};
  return ::poll(&event, 1, 0) > 0;
}

}  // namespace

Lobby::Lobby(wire::EventLoop& loop, Fd listener, Handlers handlers)
    : handlers_(std::move(handlers)),
      timer_(loop),
      acceptor_(loop, std::move(listener), [this](Fd socket) { welcome(std::move(socket)); }) {}

void Lobby::welcome(Fd socket) {
  const Result<wire::Peer> peer = wire::peer_of(socket.get());
  if (!peer) return;
  if (guests_.size() >= kMostGuests) turn_first_away();
  guests_.push_back({.visitor = {.uid = peer->uid, .gid = peer->gid},
                     .socket = std::move(socket),
                     .deadline = current_time() + kLobbyPatience});
  let_in();
}

void Lobby::let_in() {
  for (; handlers_.is_open() && !guests_.empty(); guests_.pop_front()) {
    Guest& guest = guests_.front();
    // A command that has been interrupted must not take effect after all.
    if (!has_hung_up(guest.socket)) handlers_.on_visitor(guest.visitor, wire::FrameStream(std::move(guest.socket)));
  }
  while (!guests_.empty() && guests_.front().deadline <= current_time()) turn_first_away();
  if (!guests_.empty()) timer_.start(guests_.front().deadline - current_time(), [this] { let_in(); });
}

void Lobby::turn_first_away() {
  Error why = handlers_.excuse();
  why.cause = "Unable to contact slurm controller: " + why.cause;
  (void)wire::FrameStream(std::move(guests_.front().socket)).send(wire::encode(wire::Reply{.body = std::move(why)}));
  guests_.pop_front();
}

}  // namespace muster::controller
