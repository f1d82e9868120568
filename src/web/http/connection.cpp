#include "web/http/connection.h"

#include <algorithm>
#include <array>
#include <limits>
#include <variant>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "base/text.h"

namespace muster::web {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

struct Parsed {
  Request request;  // A response's fields are here too.
  int status{};
  int version = 11;
  std::span<char> room;  // What is left of the reader's.
};

template <bool IsRequest>
class Parser final : public http::basic_parser<IsRequest> {
 public:
  explicit Parser(Parsed& parsed) : parsed_(parsed) {
    this->header_limit(kMostHeadBytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int version, error_code&) override {
    parsed_.request.method = std::string(method);
    parsed_.request.target = std::string(target);
    parsed_.version = version;
  }
  void on_response_impl(int status, BeastText, int version, error_code&) override {
    parsed_.status = status;
    parsed_.version = version;
  }
  void on_field_impl(http::field, BeastText name, BeastText value, error_code&) override {
    if (!this->is_header_done()) parsed_.request.headers.add(std::string(name), std::string(value));
  }
  std::size_t on_body_impl(BeastText body, error_code&) override {
    const std::size_t count = body.copy(parsed_.room.data(), parsed_.room.size());
    parsed_.room = parsed_.room.subspan(count);
    return count;
  }
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText body, error_code& error) override {
    return on_body_impl(body, error);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Parsed& parsed_;
};

std::unexpected<Error> head_too_large() {
  return fail(Errc::kTooLarge, fmt::format("the HTTP head is over {} bytes", kMostHeadBytes),
              "shorten the address, or clear this site's cookies");
}

std::unexpected<Error> cut_short() {
  return fail(Errc::kUnreachable, "the connection closed before the message's end");
}

bool breaks_line(std::string_view text) { return text.contains('\r') || text.contains('\n') || text.contains('\0'); }

bool is_about_framing(const Field& field) {
  return equals_ignoring_case(field.name, "Content-Length") || equals_ignoring_case(field.name, "Transfer-Encoding");
}

std::string framing_line(std::optional<std::uint64_t> length) {
  return length ? fmt::format("Content-Length: {}\r\n", *length) : "Transfer-Encoding: chunked\r\n";
}

}  // namespace

struct Connection::Incoming {
  template <bool IsRequest>
  explicit Incoming(std::bool_constant<IsRequest>) : parser(std::in_place_type<Parser<IsRequest>>, parsed) {}

  // Gives the parser what has come. False if it needs more first.
  Result<bool> parse_some(Stream& stream) {
    const std::string_view bytes = stream.unread();
    if (bytes.empty()) return false;
    error_code error;
    const boost::asio::const_buffer buffer(bytes.data(), bytes.size());
    stream.consume(std::visit([&](auto& either) { return either.put(buffer, error); }, parser));
    if (!error) return true;
    if (error == http::error::header_limit) return head_too_large();
    if (error != http::error::need_more) return fail(Errc::kBadValue, "malformed HTTP: " + error.message());
    if (stream.unread().size() > kMostHeadBytes) return head_too_large();  // Beast sets a chunk's head no limit.
    return false;
  }

  bool ends_at_close() {
    const auto finish = [](auto& either) {
      error_code error;
      if (either.need_eof() && !either.chunked() && !either.content_length()) either.put_eof(error);
      return either.is_done();
    };
    return std::visit(finish, parser);
  }

  bool has_head() const {
    return std::visit([](const auto& either) { return either.is_header_done(); }, parser);
  }

  Parsed parsed;
  std::variant<Parser<true>, Parser<false>> parser;
  bool asked_for_head = false;
};

Connection::Connection(Stream stream, std::string peer) : stream_(std::move(stream)), peer_(std::move(peer)) {}
Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

Result<> Connection::receive_head(Patience patience) {
  const auto start = std::chrono::steady_clock::now();
  std::size_t parsed = 0;
  while (true) {
    parsed += stream_.unread().size();
    MUSTER_TRY(incoming_->parse_some(stream_));
    parsed -= stream_.unread().size();
    if (parsed > kMostHeadBytes) return head_too_large();
    if (incoming_->has_head()) return {};
    const auto spent = std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - start);
    MUSTER_ASSIGN(const bool open, stream_.fill(patience ? Patience(*patience - spent) : std::nullopt));
    if (!open) return cut_short();
  }
}

Result<Request> Connection::receive_request(Patience patience) {
  incoming_ = std::make_unique<Incoming>(std::true_type{});
  MUSTER_TRY(receive_head(patience));
  Request request = std::exchange(incoming_->parsed.request, {});
  incoming_->asked_for_head = request.method == "HEAD";
  if (!request.target.starts_with('/')) return fail(Errc::kBadValue, "the request's target is not a path");
  // Servers that disagree on where a body ends can be made to take the rest for another request.
  const auto coding = request.headers.get("Transfer-Encoding");
  if (std::ranges::count_if(request.headers.fields, is_about_framing) > 1 ||
      (coding && !equals_ignoring_case(*coding, "chunked"))) {
    return fail(Errc::kBadValue, "the body's length is unclear", "send one Content-Length, or plain chunks");
  }
  return request;
}

Result<Response> Connection::receive_response(std::string_view method, Patience patience) {
  while (true) {
    incoming_ = std::make_unique<Incoming>(std::false_type{});
    std::get<Parser<false>>(incoming_->parser).skip(method == "HEAD");
    MUSTER_TRY(receive_head(patience));
    Parsed& parsed = incoming_->parsed;
    if (parsed.status >= 200 || parsed.status == 101)
      return Response{.status = parsed.status, .headers = std::move(parsed.request.headers)};
  }
}

std::optional<std::uint64_t> Connection::body_length() const {
  const auto length = std::visit([](const auto& either) { return either.content_length(); }, incoming_->parser);
  return length ? std::optional(*length) : std::nullopt;
}

bool Connection::body_is_read() const {
  return std::visit([](const auto& either) { return either.is_done(); }, incoming_->parser);
}

bool Connection::may_stay_open() const {
  return incoming_->has_head() && incoming_->parsed.version == 11 &&
         std::visit([](const auto& either) { return either.keep_alive(); }, incoming_->parser);
}

Result<std::size_t> Connection::read_body(std::span<char> room, Patience patience) {
  std::span<char>& left = incoming_->parsed.room = room;
  while (!body_is_read() && !left.empty()) {
    MUSTER_ASSIGN(const bool went_on, incoming_->parse_some(stream_));
    if (went_on) continue;
    if (left.size() < room.size()) break;
    MUSTER_ASSIGN(const bool open, stream_.fill(patience));
    if (!open && !incoming_->ends_at_close()) return cut_short();
  }
  return room.size() - left.size();
}

Result<std::string> Connection::read_whole_body(std::size_t limit, Patience patience) {
  std::string body;
  std::array<char, 4096> block{};
  while (!body_is_read() && std::max<std::uint64_t>(body_length().value_or(0), body.size()) <= limit) {
    MUSTER_ASSIGN(const std::size_t count, read_body(block, patience));
    body.append(block.data(), count);
  }
  if (body_is_read() && body.size() <= limit) return body;
  return fail(Errc::kTooLarge, fmt::format("the body is over {} bytes", limit), "send less");
}

Result<> Connection::send_head(std::string head, const Headers& headers) {
  for (const Field& field : headers.fields) {
    if (breaks_line(field.name) || breaks_line(field.value))
      return fail(Errc::kSystem, fmt::format("the field {} holds a line end", in_quotes(field.name)));
    if (!is_about_framing(field)) head += fmt::format("{}: {}\r\n", field.name, field.value);
  }
  return stream_.write(head + "\r\n", kStallPatience);
}

Result<> Connection::send_request(const Request& request, std::optional<std::uint64_t> length) {
  if (breaks_line(request.target) || request.target.contains(' '))
    return fail(Errc::kBadValue, "the request's target is not encoded");
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  if (!request.headers.get("Host")) head += "Host: localhost\r\n";
  if (length != 0 || (request.method != "GET" && request.method != "HEAD")) head += framing_line(length);
  framing_ = length ? Framing::kCounted : Framing::kChunked;
  unsent_ = length.value_or(0);
  return send_head(std::move(head), request.headers);
}

Result<> Connection::send_response(int status, const Headers& headers, std::optional<std::uint64_t> length) {
  const BeastText reason = http::obsolete_reason(static_cast<http::status>(status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", status, std::string(reason));
  unsent_ = length.value_or(0);
  if (status < 200 || status == 204 || status == 304) {
    framing_ = Framing::kNone;
  } else if (!length && incoming_->parsed.version < 11) {
    framing_ = Framing::kUntilClose;
  } else {
    framing_ = length ? Framing::kCounted : Framing::kChunked;
    head += framing_line(length);
  }
  if (incoming_->asked_for_head) framing_ = Framing::kNone;
  return send_head(std::move(head), headers);
}

Result<> Connection::write_body(std::string_view bytes) {
  if (bytes.empty() || framing_ == Framing::kNone) return {};
  if (framing_ == Framing::kChunked)
    return stream_.write(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes), kStallPatience);
  if (framing_ == Framing::kCounted) {
    if (bytes.size() > unsent_) return fail(Errc::kSystem, "a body is longer than was stated");
    unsent_ -= bytes.size();
  }
  return stream_.write(bytes, kStallPatience);
}

Result<> Connection::end_body() {
  if (framing_ == Framing::kCounted && unsent_ > 0) return fail(Errc::kSystem, "a body is shorter than was stated");
  return framing_ == Framing::kChunked ? stream_.write("0\r\n\r\n", kStallPatience) : Result<>();
}

}  // namespace muster::web
