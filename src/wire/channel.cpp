#include "wire/channel.h"

namespace muster::wire {

Channel::Channel(EventLoop& loop, FrameStream stream, Handlers handlers, Lane lane)
    : loop_(loop),
      stream_(std::move(stream)),
      watch_(loop, stream_.fd(), lane),
      handlers_(std::make_shared<const Handlers>(std::move(handlers))) {
  resume();
}

void Channel::send(std::string_view message, Fd attached) {
  if (closed_ || unwritable_) return;
  const bool was_waiting = stream_.unsent_bytes() > 0;
  const bool queues = was_waiting || attached;
  if (queues) stream_.queue(message, std::move(attached));
  if (was_waiting) return;
  if (!(queues ? stream_.write_some() : stream_.send(message)) || stream_.unsent_bytes() > 0)
    watch_.on_writable([this] { write(); });
}

void Channel::send_all(std::span<const std::string> messages) {
  if (closed_ || unwritable_) return;
  const bool was_waiting = stream_.unsent_bytes() > 0;
  for (const std::string& message : messages) stream_.queue(message);
  if (!was_waiting && (!stream_.write_some() || stream_.unsent_bytes() > 0)) watch_.on_writable([this] { write(); });
}

void Channel::pause() {
  paused_ = true;
  watch_.on_readable(nullptr);
}

void Channel::resume() {
  if (closed_ || !std::exchange(paused_, false)) return;
  watch_.on_readable([this] { read(); });
  if (stream_.unread_bytes() == 0) return;
  loop_.post([this, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) (void)deliver();
  });
}

void Channel::read() {
  // Messages that waited through a pause come first, and before any close.
  if (!deliver()) return;
  if (const Result<> outcome = stream_.read_some(); !outcome) {
    close(outcome.error());
  } else if (deliver() && stream_.unread_bytes() > 0 && handlers_->on_partial) {
    const auto handlers = handlers_;
    handlers->on_partial();
  }
}

// Returns whether the channel still exists and wants more.
bool Channel::deliver() {
  const auto handlers = handlers_;
  const std::weak_ptr alive(alive_);
  while (!alive.expired() && !paused_ && !closed_) {
    const auto message = stream_.next();
    if (!message) {
      close(message.error());
    } else if (*message) {
      handlers->on_message(**message);
    } else {
      return true;
    }
  }
  return false;
}

void Channel::write() {
  // The other end may have had a last word before it closed, so reading goes on and reports the close.
  unwritable_ = !stream_.write_some();
  if (unwritable_) stream_.discard_unsent();
  if (stream_.unsent_bytes() > 0) return;
  watch_.on_writable(nullptr);
  if (const auto handlers = handlers_; handlers->on_drained) handlers->on_drained();
}

void Channel::close(const Error& error) {
  closed_ = true;
  watch_.on_readable(nullptr);
  watch_.on_writable(nullptr);
  const auto handlers = handlers_;
  handlers->on_close(error);
}

}  // namespace muster::wire
