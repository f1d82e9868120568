#pragma once

#include <functional>
#include <optional>

#include "wire/channel.h"
#include "wire/outbox.h"
#include "wire/step_messages.h"

namespace muster::supervisor {

// A step's exchange with its srun, or a visit's with its caller. A direct one ends with its connection. A relayed one
// is only interrupted: srun attaches again, and each end repeats what the other has missed.
class SrunLink {
 public:
  // Any of these may destroy the link.
  struct Handlers {
    std::function<void(wire::FromSrun)> on_message;
    wire::Handler on_room;
    wire::Handler on_lost;  // srun has gone, or has not come back in time.
    std::function<std::uint16_t()> meeting_port;
  };

  SrunLink(wire::EventLoop& loop, bool relayed, Seconds patience, Handlers handlers);

  [[nodiscard]] bool relayed() const { return relayed_; }

  // In place of any earlier connection. `received` is how many messages srun has.
  void connect(Fd connection, std::uint64_t received);
  void greet();

  void send(const wire::ToSrun& message);
  void send_last_word(const Error& why);
  [[nodiscard]] bool has_room();

 private:
  void receive(std::string_view bytes);
  void disconnect();

  wire::EventLoop& loop_;
  bool relayed_;
  Seconds patience_;
  Handlers handlers_;
  std::optional<wire::Channel> channel_;
  wire::Outbox outbox_;
  wire::Receipts receipts_;
  wire::Timer absence_;
};

// In a time that does not tell how much of it was right.
[[nodiscard]] bool is_same_secret(std::string_view shown, std::string_view secret);

}  // namespace muster::supervisor
