#include "network/splice.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "network/tcp.h"
#include "wire/wide_socket.h"

namespace muster::network {
namespace {

constexpr Seconds kLinger{5};
constexpr Seconds kGlance{1};

// One for all splices: it is empty again whenever the loop runs.
std::span<char> block() {
  static std::array<char, 262'144> bytes;
  return bytes;
}

bool has_room(int socket) {
  pollfd wanted{.fd = socket, .events = POLLOUT};
  return ::poll(&wanted, 1, 0) > 0;
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Splice::End::End(wire::EventLoop& loop, wire::FrameStream::Parts parts)
    : socket(std::move(parts.socket)),
      transport(std::move(parts.transport)),
      unread(std::move(parts.unread)),
      unsent(std::move(parts.unsent)),
      watch(std::in_place, loop, socket.get()) {}

Result<std::size_t> Splice::End::read(std::span<char> room) const {
  if (transport) return transport->read(room);
  const ssize_t count = ::recv(socket.get(), room.data(), room.size(), 0);
  if (count > 0) return count;
  if (count < 0 && would_block()) return 0;
  return fail(Errc::kEnded, "the connection was closed");
}

std::size_t Splice::End::write(std::string_view bytes) {
  std::size_t written = 0;
  while (written < bytes.size() && !unwritable) {
    const std::string_view rest = bytes.substr(written);
    std::size_t count = 0;
    if (transport) {
      const Result<std::size_t> taken = transport->write(rest);
      unwritable = !taken;
      count = taken.value_or(0);
    } else {
      const ssize_t taken = ::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      unwritable = taken < 0 && !would_block();
      count = std::max<ssize_t>(taken, 0);
    }
    if (count == 0) break;
    written += count;
  }
  return unwritable ? bytes.size() : written;
}

Splice::Splice(wire::EventLoop& loop, wire::FrameStream local, wire::FrameStream secure, Handler on_end, Keeper keep)
    : local_(loop, std::move(local).take_apart()),
      secure_(loop, std::move(secure).take_apart()),
      on_end_(std::move(on_end)),
      keep_(std::move(keep)),
      timer_(loop) {
  wire::widen(local_.socket.get());
  if (!may_pass(local_, local_.unread) || !may_pass(secure_, secure_.unread)) {
    linger();
    return;
  }
  secure_.unsent += std::exchange(local_.unread, {});
  local_.unsent += std::exchange(secure_.unread, {});
  flush(local_, secure_);
  flush(secure_, local_);
}

// Reads `from` only while `to` has room, so that a block seldom has to be kept.
void Splice::flush(End& from, End& to) {
  to.unsent.erase(0, to.write(to.unsent));
  if (to.unsent.empty() && has_room(to.socket.get())) {
    to.watch->on_writable(nullptr);
    from.watch->on_readable([this, &from, &to] { pump(from, to); });
  } else {
    from.watch->on_readable(nullptr);
    to.watch->on_writable([this, &from, &to] { flush(from, to); });
  }
}

void Splice::pump(End& from, End& to) {
  const Result<std::size_t> count = from.read(block());
  if (!count) {
    &from == &local_ ? part() : finish(count.error().code == Errc::kEnded);
    return;
  }
  const std::string_view bytes(block().data(), *count);
  if (!may_pass(from, bytes)) {
    linger();
    return;
  }
  to.unsent = bytes.substr(to.write(bytes));
  if (!to.unsent.empty() || *count >= block().size() / 4) flush(from, to);
  if (&to == &secure_ && !timer_.running()) timer_.start(kGlance, [this] { mind_far_end(); });
}

// Reading alone would not show its loss while the local end takes nothing, nor soon while bytes are on their way.
void Splice::mind_far_end() {
  const Delivery delivery = delivery_on(secure_.socket.get());
  if (delivery == Delivery::kFailed) {
    finish(false);
  } else if (delivery == Delivery::kUnderWay) {
    timer_.start(kGlance, [this] { mind_far_end(); });
  }
}

// After an empty message the far end would take the local end's word for who it is.
bool Splice::may_pass(End& from, std::string_view bytes) {
  if (keep_) from.edges.pass(bytes);
  return !from.edges.saw_empty_message();
}

void Splice::part() {
  if (!keep_ || !local_.edges.is_between_messages() || !secure_.edges.is_between_messages() ||
      !secure_.unsent.empty()) {
    linger();
    return;
  }
  secure_.watch.reset();
  keep_(wire::FrameStream(std::move(secure_.socket), std::move(secure_.transport)));
  finish(false);
}

// Closing a socket that has unread bytes resets it, which could lose the last ones that were sent.
void Splice::linger() {
  local_.watch->on_readable(nullptr);
  local_.watch->on_writable(nullptr);
  secure_.watch->on_writable(nullptr);
  secure_.transport->say_goodbye();
  ::shutdown(secure_.socket.get(), SHUT_WR);
  timer_.start(kLinger, [this] { finish(false); });
  secure_.watch->on_readable([this] {
    const ssize_t count = ::recv(secure_.socket.get(), block().data(), block().size(), 0);
    if (count == 0 || (count < 0 && !would_block())) finish(false);
  });
}

void Splice::finish(bool far_end_said_goodbye) { std::exchange(on_end_, nullptr)(far_end_said_goodbye); }

}  // namespace muster::network
