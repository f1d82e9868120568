#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trust/tls.h"
#include "wire/channel.h"

namespace muster::network {

// The start of a connection, at either end: the TLS handshake, and then the first message from the other end.
class Greeting {
 public:
  struct Outcome {
    wire::FrameStream stream;
    std::optional<trust::Certificate> peer;
    std::string message;
  };

  struct Handlers {
    // At the calling end: judges the peer, and gives the message to send first.
    std::function<Result<std::string>(const trust::Certificate&)> open;
    std::function<void(Result<Outcome>)> on_done;  // From the loop, once. It may destroy the Greeting.
  };

  // At the calling end, the socket may still be connecting.
  Greeting(wire::EventLoop& loop, const trust::TlsContext& context, Fd socket, Handlers handlers);

  // On a connection that has been used before.
  Greeting(wire::EventLoop& loop, wire::FrameStream stream, Seconds patience, Handlers handlers);

 private:
  void shake_hands();
  void listen_on(wire::FrameStream stream);
  [[nodiscard]] Result<> open();
  void give_up_after(Seconds patience);
  void finish(Result<Outcome> outcome);

  wire::EventLoop& loop_;
  Handlers handlers_;
  Fd socket_;
  Result<std::unique_ptr<trust::TlsSession>> session_;
  std::optional<trust::Certificate> peer_;
  std::optional<wire::Watch> watch_;
  std::optional<wire::Channel> channel_;
  wire::Timer patience_;
};

}  // namespace muster::network
