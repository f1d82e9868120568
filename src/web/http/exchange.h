#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "web/http/connection.h"
#include "web/http/message.h"

namespace muster::web {

// One request and its response. Each connection has a thread of its own, so every call may block, and that is the
// back-pressure. Errc::kUnreachable means that the client has gone, or has stalled for kStallPatience.
class Exchange {
 public:
  Exchange(Connection& connection, Request request) : connection_(connection), request_(std::move(request)) {}

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] Connection& connection() { return connection_; }
  [[nodiscard]] bool is_answered() const { return stage_ != Stage::kUnanswered; }

  // What "{name}" or "{name...}" matched in the route's pattern, decoded.
  [[nodiscard]] std::string parameter(std::string_view name) const;
  void set_parameters(std::vector<Field> parameters) { parameters_ = std::move(parameters); }

  // The next part of the request's body; 0 at its end. A body that is cut short is an error, never an end.
  [[nodiscard]] Result<std::size_t> read(std::span<char> room);

  // Errc::kTooLarge as soon as more than `limit` bytes are promised or come.
  [[nodiscard]] Result<std::string> read_all(std::size_t limit);

  // A whole response.
  [[nodiscard]] Result<> reply(Response response);

  // A response in parts, which ends when the handler returns. If the handler fails, the client sees it cut short.
  [[nodiscard]] Result<> begin(int status, Headers headers, std::optional<std::uint64_t> length = std::nullopt);
  [[nodiscard]] Result<> write(std::string_view bytes);

  // Waits until `fd` is readable (true) or the time has passed (false), and fails if the client goes first.
  // With -1 it is a sleep that notices that.
  [[nodiscard]] Result<bool> wait(int fd, Milliseconds patience);

  // Answers 101. The connection's stream then belongs to the handler until it returns.
  [[nodiscard]] Result<> switch_protocols(Headers headers);

  // Replaces these fields in whatever response is given, an error included.
  void impose(Headers headers);

  // Ends the response after the handler, and says whether the connection can take another request.
  [[nodiscard]] bool conclude(const Result<>& outcome);

 private:
  enum class Stage : std::uint8_t { kUnanswered, kAnswering, kSwitched };

  [[nodiscard]] Result<> invite_body();

  Connection& connection_;
  Request request_;
  std::vector<Field> parameters_;
  Headers imposed_;
  Stage stage_ = Stage::kUnanswered;
  bool invited_body_ = false;
  bool keeps_open_ = false;
};

// If a handler has sent nothing, its error becomes error_response() and its success 204.
// Handlers run on many threads at once.
using Handler = std::function<Result<>(Exchange&)>;

// Answers requests until the client closes, fails or falls silent.
void serve_connection(Connection& connection, const Handler& handler);

}  // namespace muster::web
