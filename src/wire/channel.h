#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "wire/event_loop.h"
#include "wire/frame_stream.h"

namespace muster::wire {

// A FrameStream driven by the event loop. Handlers run only from the loop, never from inside a call to the
// channel, and may destroy it.
class Channel {
 public:
  struct Handlers {
    std::function<void(std::string_view)> on_message;
    std::function<void(const Error&)> on_close;  // Once, after the last message.
    Handler on_drained;                          // Optional: what had to wait for room has all been sent.
    Handler on_partial;                          // Optional: more of an unfinished message has come.
  };

  Channel(EventLoop& loop, FrameStream stream, Handlers handlers, Lane lane = Lane::kOwn);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() = default;

  // Sends what the socket takes now, and the rest later. A failure shows as on_close.
  void send(std::string_view message, Fd attached = {});

  // The same, in one system call.
  void send_all(std::span<const std::string> messages);

  // Stops and restarts the delivery of messages, and with it the notice of a close.
  void pause();
  void resume();

  [[nodiscard]] FrameStream& stream() { return stream_; }

 private:
  void read();
  [[nodiscard]] bool deliver();
  void write();
  void close(const Error& error);

  EventLoop& loop_;
  FrameStream stream_;
  Watch watch_;
  std::shared_ptr<const Handlers> handlers_;  // Shared, so that a handler outlives a channel that it destroys.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool paused_ = true;
  bool unwritable_ = false;
  bool closed_ = false;
};

}  // namespace muster::wire
