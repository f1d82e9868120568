#include "web/http/websocket.h"

#include <sha1.h>

#include <array>
#include <vector>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/text.h"

namespace muster::web {
namespace {

constexpr std::size_t kLongestControlFrame = 125;
constexpr unsigned kLengthInTwoBytes = 126;
constexpr unsigned kLengthInEightBytes = 127;
constexpr std::size_t kMaskBytes = 4;

std::string proof_for(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const std::vector<std::uint8_t> bytes(text.begin(), text.end());
  SHA1_CTX state{};
  std::array<std::uint8_t, SHA1_DIGEST_LENGTH> digest{};
  ::SHA1Init(&state);
  ::SHA1Update(&state, bytes.data(), bytes.size());
  ::SHA1Final(digest.data(), &state);
  return to_base64(std::string(digest.begin(), digest.end()));
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::string to_big_endian(std::uint64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

std::size_t length_bytes(unsigned short_length) {
  if (short_length == kLengthInEightBytes) return 8;
  return short_length == kLengthInTwoBytes ? 2 : 0;
}

std::unexpected<Error> bad_frame() { return fail(Errc::kBadValue, "malformed WebSocket frame"); }

std::unexpected<Error> long_message() {
  return fail(Errc::kTooLarge, fmt::format("a message is over {} bytes", WebSocket::kMostMessageBytes));
}

int close_code(const Result<>& outcome) {
  if (outcome || outcome.error().code == Errc::kEnded) return 1000;
  if (outcome.error().code == Errc::kTooLarge) return 1009;
  return outcome.error().code == Errc::kBadValue ? 1002 : 1011;
}

}  // namespace

Result<WebSocket> WebSocket::accept(Exchange& exchange) {
  const Request& request = exchange.request();
  const std::optional<std::string_view> key = request.headers.get("Sec-WebSocket-Key");
  if (request.method != "GET" || !request.wants_websocket() || !key ||
      request.headers.get("Sec-WebSocket-Version") != "13")
    return fail(Errc::kBadValue, "this route is a WebSocket", "open it with a client for version 13 of that protocol");
  const std::string proof = proof_for(*key);
  MUSTER_TRY(exchange.switch_protocols({{{"Upgrade", "websocket"}, {"Sec-WebSocket-Accept", proof}}}));
  return WebSocket(exchange.connection().stream());
}

Result<std::optional<WebSocket::Frame>> WebSocket::next_frame() {
  const std::string_view bytes = stream_->unread();
  if (bytes.size() < 2) return std::nullopt;
  const unsigned first = static_cast<unsigned char>(bytes[0]);
  const unsigned second = static_cast<unsigned char>(bytes[1]);
  if ((first & 0x70) != 0 || (second & 0x80) == 0) return bad_frame();  // An extension's bits, or no mask.

  const std::size_t extra = length_bytes(second & 0x7f);
  const std::size_t start = 2 + extra + kMaskBytes;
  if (bytes.size() < start) return std::nullopt;
  const std::uint64_t length = extra > 0 ? from_big_endian(bytes.substr(2, extra)) : second & 0x7f;
  if (length > kMostMessageBytes) return long_message();
  if (bytes.size() < start + length) return std::nullopt;

  Frame frame{.kind = static_cast<Kind>(first & 0x0f),
              .is_last = (first & 0x80) != 0,
              .bytes = std::string(bytes.substr(start, length))};
  const std::string_view mask = bytes.substr(start - kMaskBytes, kMaskBytes);
  for (std::size_t i = 0; i < length; ++i) frame.bytes[i] = static_cast<char>(frame.bytes[i] ^ mask[i % kMaskBytes]);
  stream_->consume(start + length);
  if (frame.kind >= Kind::kClose && (!frame.is_last || length > kLongestControlFrame)) return bad_frame();
  return frame;
}

Result<bool> WebSocket::gather(Frame frame) {
  switch (frame.kind) {
    case Kind::kClose: return fail(Errc::kEnded, "");
    case Kind::kPing: MUSTER_TRY(send(Kind::kPong, frame.bytes)); return false;
    case Kind::kPong: return false;
    case Kind::kText:
    case Kind::kBinary:
      if (message_) return bad_frame();
      message_ = Message{.kind = frame.kind, .bytes = std::move(frame.bytes)};
      return frame.is_last;
    case Kind::kMore:
      if (!message_) return bad_frame();
      if (message_->bytes.size() + frame.bytes.size() > kMostMessageBytes) return long_message();
      message_->bytes += frame.bytes;
      return frame.is_last;
  }
  return bad_frame();
}

Result<std::optional<WebSocket::Message>> WebSocket::receive() {
  while (true) {
    MUSTER_ASSIGN(std::optional<Frame> frame, next_frame());
    if (frame) {
      MUSTER_ASSIGN(const bool is_whole, gather(*std::move(frame)));
      if (is_whole) return std::exchange(message_, std::nullopt);
      continue;
    }
    const std::size_t before = stream_->unread().size();
    MUSTER_ASSIGN(const bool open, stream_->take_in());
    if (!open) return fail(Errc::kEnded, "");
    if (stream_->unread().size() == before) return std::nullopt;
  }
}

Result<> WebSocket::send(Kind kind, std::string_view bytes) {
  std::string frame = to_big_endian(0x80 | std::to_underlying(kind), 1);
  if (bytes.size() < kLengthInTwoBytes) {
    frame += to_big_endian(bytes.size(), 1);
  } else if (bytes.size() <= 0xffff) {
    frame += to_big_endian(kLengthInTwoBytes, 1) + to_big_endian(bytes.size(), 2);
  } else {
    frame += to_big_endian(kLengthInEightBytes, 1) + to_big_endian(bytes.size(), 8);
  }
  return stream_->write(frame.append(bytes), kStallPatience);
}

void WebSocket::close(const Result<>& outcome) {
  std::string payload = to_big_endian(close_code(outcome), 2);
  const std::string reason = outcome ? "" : printable(outcome.error().cause);
  for (std::string_view rest = reason; !rest.empty();) {
    const std::size_t size = utf8_length(rest);
    if (size == 0 || payload.size() + size > kLongestControlFrame) break;
    payload += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  (void)send(Kind::kClose, payload);
}

}  // namespace muster::web
