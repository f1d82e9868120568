#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "web/http/exchange.h"

namespace muster::web {

// The server's end, by RFC 6455. Not Beast's, whose blocking form cannot wait for anything else meanwhile.
class WebSocket {
 public:
  static constexpr std::size_t kMostMessageBytes = 1 << 20;

  enum class Kind : std::uint8_t { kMore = 0, kText = 1, kBinary = 2, kClose = 8, kPing = 9, kPong = 10 };

  struct Message {
    Kind kind{};  // kText or kBinary.
    std::string bytes;
  };

  // Errc::kBadValue, with nothing sent, if the request is no handshake.
  [[nodiscard]] static Result<WebSocket> accept(Exchange& exchange);

  explicit WebSocket(Stream& stream) : stream_(&stream) {}

  [[nodiscard]] int fd() const { return stream_->input_fd(); }

  // The next message if all of it has come, without waiting. It answers pings. Errc::kEnded once the client closes.
  [[nodiscard]] Result<std::optional<Message>> receive();

  [[nodiscard]] Result<> send(Kind kind, std::string_view bytes);

  // Normally, or for the error. A long reason is cut.
  void close(const Result<>& outcome);

 private:
  struct Frame {
    Kind kind{};
    bool is_last{};
    std::string bytes;
  };

  [[nodiscard]] Result<std::optional<Frame>> next_frame();
  [[nodiscard]] Result<bool> gather(Frame frame);  // Whether that completes message_.

  Stream* stream_;
  std::optional<Message> message_;
};

}  // namespace muster::web
