#include "supervisor/srun_link.h"

#include "wire/wide_socket.h"

namespace muster::supervisor {
namespace {

// On a copy, which outlives a link that the call destroys.
template <class... Arguments>
void call(std::function<void(Arguments...)> handler, Arguments... arguments) {  // NOLINT(*-unnecessary-value-param)
  handler(std::move(arguments)...);
}

}  // namespace

bool is_same_secret(std::string_view shown, std::string_view secret) {
  if (secret.empty() || shown.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned char>(shown[i] ^ secret[i]);
  return difference == 0;
}

SrunLink::SrunLink(wire::EventLoop& loop, bool relayed, Seconds patience, Handlers handlers)
    : loop_(loop), relayed_(relayed), patience_(patience), handlers_(std::move(handlers)), absence_(loop) {}

void SrunLink::connect(Fd connection, std::uint64_t received) {
  if (!outbox_.confirm(received)) return;  // A call that a later one has overtaken.
  absence_.cancel();
  wire::widen(connection.get());
  channel_.emplace(loop_, wire::FrameStream(std::move(connection)),
                   wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                                           .on_close = [this](const Error&) { disconnect(); },
                                           .on_drained = handlers_.on_room});
  if (relayed_) greet();
}

void SrunLink::greet() {
  channel_->send(wire::encode(
      wire::ToSrun(wire::Attached{.received = receipts_.count(), .meeting_port = handlers_.meeting_port()})));
  for (const std::string& message : outbox_.kept()) channel_->send(message);
}

void SrunLink::send(const wire::ToSrun& message) {
  std::string bytes = wire::encode(message);
  if (channel_) channel_->send(bytes);
  if (relayed_) outbox_.keep(std::move(bytes));
}

void SrunLink::send_last_word(const Error& why) {
  if (channel_) channel_->send(wire::encode(wire::ToSrun(why)));
}

bool SrunLink::has_room() { return !outbox_.full() && (!channel_ || channel_->stream().unsent_bytes() == 0); }

void SrunLink::receive(std::string_view bytes) {
  Result<wire::FromSrun> message = wire::decode_from_srun(bytes);
  if (!message) {
    call(handlers_.on_lost);
  } else if (const auto* receipt = std::get_if<wire::Received>(&*message)) {
    call(outbox_.confirm(receipt->count) ? handlers_.on_room : handlers_.on_lost);
  } else {
    if (relayed_ && receipts_.note(bytes.size()))
      channel_->send(wire::encode(wire::ToSrun(wire::Received{receipts_.count()})));
    call(handlers_.on_message, *std::move(message));
  }
}

void SrunLink::disconnect() {
  channel_.reset();
  relayed_ ? absence_.start(patience_, handlers_.on_lost) : call(handlers_.on_lost);
}

}  // namespace muster::supervisor
