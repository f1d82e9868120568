#pragma once

#include <functional>
#include <optional>

#include "wire/channel.h"
#include "wire/messages.h"

namespace muster::rig {

// A command's connection to the controller, on the event loop.
class Conversation {
 public:
  // From the loop. It may destroy the Conversation, which is of no more use after Errc::kUnreachable.
  using ReplyHandler = std::function<void(wire::ReplyBody)>;

  Conversation(wire::EventLoop& loop, wire::FrameStream stream);

  void ask(wire::RequestBody request, ReplyHandler on_reply);
  [[nodiscard]] bool is_open() const { return open_; }

 private:
  void hand_over(wire::ReplyBody reply);

  wire::Channel channel_;
  ReplyHandler on_reply_;
  std::uint64_t serial_ = 0;
  bool open_ = true;
};

}  // namespace muster::rig
