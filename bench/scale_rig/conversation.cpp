#include "conversation.h"

namespace muster::rig {

Conversation::Conversation(wire::EventLoop& loop, wire::FrameStream stream)
    : channel_(loop, std::move(stream),
               {.on_message =
                    [this](std::string_view bytes) {
                      Result<wire::Reply> reply = wire::decode_reply(bytes);
                      hand_over(reply ? std::move(reply->body) : reply.error());
                    },
                .on_close =
                    [this](const Error& why) {
                      open_ = false;
                      hand_over(why);
                    }},
               wire::Lane::kShared) {}

void Conversation::ask(wire::RequestBody request, ReplyHandler on_reply) {
  on_reply_ = std::move(on_reply);
  channel_.send(wire::encode(wire::Request{.serial = ++serial_, .body = std::move(request)}));
}

void Conversation::hand_over(wire::ReplyBody reply) {
  if (const ReplyHandler handler = std::exchange(on_reply_, nullptr)) handler(std::move(reply));
}

}  // namespace muster::rig
