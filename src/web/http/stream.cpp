#include "web/http/stream.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "launch/descriptors.h"

namespace muster::web {
namespace {

constexpr Milliseconds kLinger{2000};

bool may_try_again() { return errno == EAGAIN || errno == EINTR; }

std::unexpected<Error> broken(std::string_view why) {
  return fail(Errc::kUnreachable, "the connection broke: " + std::string(why));
}

// One direction reads only when all that it has read has gone on.
pollfd next_wait(const Stream& from, const Stream& to) {
  if (from.unread().empty()) return {.fd = from.input_fd(), .events = POLLIN};
  return {.fd = to.output_fd(), .events = POLLOUT};
}

bool pass_some(Stream& from, Stream& to) {
  if (from.unread().empty() && !from.take_in().value_or(false)) return false;
  if (from.unread().empty()) return true;
  const Result<std::size_t> sent = to.write_some(from.unread());
  if (sent) from.consume(*sent);
  return sent.has_value();
}

}  // namespace

bool wait_for_any(std::span<pollfd> watched, Patience patience) {
  const int timeout = patience ? static_cast<int>(std::clamp<std::int64_t>(patience->count(), 0, INT_MAX)) : -1;
  while (true) {
    const int ready = ::poll(watched.data(), watched.size(), timeout);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

Stream::Stream(Fd socket, std::unique_ptr<wire::Transport> transport)
    : input_(std::move(socket)), transport_(std::move(transport)) {
  launch::make_non_blocking(input_.get());
}

Stream::Stream(Fd input, Fd output) : input_(std::move(input)), output_(std::move(output)) {
  launch::make_non_blocking(input_.get());
  launch::make_non_blocking(output_.get());
}

void Stream::consume(std::size_t count) { consumed_ += count; }

Result<bool> Stream::take_in() {
  buffer_.erase(0, std::exchange(consumed_, 0));
  std::array<char, kBlockBytes> block;  // Not cleared, so that a quiet stream never touches its pages.
  if (transport_) {
    const Result<std::size_t> count = transport_->read(block);
    if (!count) return count.error().code == Errc::kEnded ? Result<bool>(false) : broken(count.error().cause);
    buffer_.append(block.data(), *count);
    return true;
  }
  const ssize_t count = ::read(input_.get(), block.data(), block.size());
  if (count < 0) return may_try_again() ? Result<bool>(true) : broken(std::strerror(errno));
  buffer_.append(block.data(), count);
  return count > 0;
}

Result<bool> Stream::fill(Patience patience) {
  const std::size_t before = unread().size();
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    MUSTER_ASSIGN(const bool open, take_in());
    if (!open || unread().size() > before) return open;
    const auto spent = std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - start);
    if (patience && spent > *patience) return broken("the other end is silent");
    MUSTER_TRY(await(input_fd(), POLLIN, patience ? Patience(*patience - spent) : std::nullopt));
  }
}

Result<std::size_t> Stream::write_some(std::string_view bytes) {
  if (transport_) {
    const Result<std::size_t> count = transport_->write(bytes);
    return count ? count : broken(count.error().cause);
  }
  const ssize_t count = ::write(output_fd(), bytes.data(), bytes.size());
  if (count < 0 && !may_try_again()) return broken(std::strerror(errno));
  return std::max<ssize_t>(count, 0);
}

Result<> Stream::write(std::string_view bytes, Patience patience) {
  while (!bytes.empty()) {
    MUSTER_ASSIGN(const std::size_t count, write_some(bytes));
    bytes.remove_prefix(count);
    if (count == 0) MUSTER_TRY(await(output_fd(), POLLOUT, patience));
  }
  return {};
}

Result<> Stream::await(int fd, short events, Patience patience) const {
  std::array watched{pollfd{.fd = fd, .events = events}, pollfd{.fd = companion_, .events = POLLRDHUP}};
  if (!wait_for_any(watched, patience)) return broken("the other end is silent");
  if (watched[0].revents == 0) return broken("the client has gone");
  return {};
}

void Stream::close_gently() {
  if (transport_) transport_->say_goodbye();
  if (::shutdown(output_fd(), SHUT_WR) != 0) return;
  const auto deadline = std::chrono::steady_clock::now() + kLinger;
  while (std::chrono::steady_clock::now() < deadline && fill(kLinger).value_or(false)) consume(unread().size());
}

void splice_streams(Stream& a, Stream& b) {
  while (true) {
    std::array watched{next_wait(a, b), next_wait(b, a)};
    if (!wait_for_any(watched, std::nullopt)) return;
    if (watched[0].revents != 0 && !pass_some(a, b)) return;
    if (watched[1].revents != 0 && !pass_some(b, a)) return;
  }
}

}  // namespace muster::web
