#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "web/http/message.h"
#include "web/http/stream.h"

namespace muster::web {

inline constexpr std::uint32_t kMostHeadBytes = 32 * 1024;
inline constexpr Seconds kHeadPatience{30};  // For the whole of a request's head, idle time included.
inline constexpr Seconds kStallPatience{120};
inline constexpr Seconds kKeepAliveInterval{25};  // Proxies close a stream that is silent for longer.

// HTTP/1.1 over a Stream, for either end. Boost.Beast parses, behind this header because it is slow to compile.
class Connection {
 public:
  explicit Connection(Stream stream, std::string peer = {});
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  [[nodiscard]] Stream& stream() { return stream_; }
  [[nodiscard]] const std::string& peer() const { return peer_; }  // An IP address, for a connection over TCP.

  // A message's head. Errc::kBadValue or kTooLarge for a bad one. A response comes without its body, which is read
  // next.
  [[nodiscard]] Result<Request> receive_request(Patience patience);
  [[nodiscard]] Result<Response> receive_response(std::string_view method, Patience patience);

  // Of the message last received. read_body() gives 0 at the end.
  [[nodiscard]] std::optional<std::uint64_t> body_length() const;  // If it was stated.
  [[nodiscard]] bool body_is_read() const;
  [[nodiscard]] bool may_stay_open() const;
  [[nodiscard]] Result<std::size_t> read_body(std::span<char> room, Patience patience);
  [[nodiscard]] Result<std::string> read_whole_body(std::size_t limit, Patience patience);

  // A message is its head, any number of write_body(), and end_body(). With no length the body goes in chunks.
  [[nodiscard]] Result<> send_request(const Request& request, std::optional<std::uint64_t> length);
  [[nodiscard]] Result<> send_response(int status, const Headers& headers, std::optional<std::uint64_t> length);
  [[nodiscard]] Result<> write_body(std::string_view bytes);
  [[nodiscard]] Result<> end_body();

  // Whether the response being sent has no body, as for HEAD. write_body() then drops what it is given.
  [[nodiscard]] bool omits_body() const { return framing_ == Framing::kNone; }

 private:
  enum class Framing : std::uint8_t { kNone, kCounted, kChunked, kUntilClose };
  struct Incoming;

  [[nodiscard]] Result<> receive_head(Patience patience);
  [[nodiscard]] Result<> send_head(std::string head, const Headers& headers);

  Stream stream_;
  std::string peer_;
  std::unique_ptr<Incoming> incoming_;
  Framing framing_ = Framing::kNone;
  std::uint64_t unsent_ = 0;  // Of a counted body.
};

}  // namespace muster::web
