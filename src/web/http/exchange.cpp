#include "web/http/exchange.h"

#include <array>
#include <exception>

#include "base/log.h"

namespace muster::web {
namespace {

// One request's fault must not end every other.
Result<> call_guarded(const Handler& handler, Exchange& exchange) {
  try {
    return handler(exchange);
  } catch (const std::exception& exception) {
    log("{} {} failed: {}", exchange.request().method, exchange.request().path(), exception.what());
    return fail(Errc::kSystem, "the server failed on this request", "its log has the cause");
  }
}

}  // namespace

std::string Exchange::parameter(std::string_view name) const {
  for (const Field& field : parameters_) {
    if (field.name == name) return field.value;
  }
  return {};
}

Result<> Exchange::invite_body() {
  const bool is_first = !std::exchange(invited_body_, true);
  if (!is_first || stage_ != Stage::kUnanswered || !request_.headers.lists("Expect", "100-continue")) return {};
  return connection_.send_response(100, {}, std::nullopt);
}

Result<std::size_t> Exchange::read(std::span<char> room) {
  MUSTER_TRY(invite_body());
  return connection_.read_body(room, kStallPatience);
}

Result<std::string> Exchange::read_all(std::size_t limit) {
  if (connection_.body_length().value_or(0) <= limit) MUSTER_TRY(invite_body());
  return connection_.read_whole_body(limit, kStallPatience);
}

Result<> Exchange::reply(Response response) {
  MUSTER_TRY(begin(response.status, std::move(response.headers), response.body.size()));
  return connection_.write_body(response.body);
}

Result<> Exchange::begin(int status, Headers headers, std::optional<std::uint64_t> length) {
  if (stage_ != Stage::kUnanswered) return fail(Errc::kSystem, "a request was answered twice");
  for (const Field& field : imposed_.fields) headers.set(field.name, field.value);
  keeps_open_ = connection_.may_stay_open() && connection_.body_is_read();
  if (!keeps_open_) headers.set("Connection", "close");
  stage_ = Stage::kAnswering;
  return connection_.send_response(status, headers, length);
}

Result<> Exchange::write(std::string_view bytes) { return connection_.write_body(bytes); }

Result<bool> Exchange::wait(int fd, Milliseconds patience) {
  if (stage_ == Stage::kAnswering && connection_.omits_body())
    return fail(Errc::kUnreachable, "the client asked only for the head");
  std::array watched{pollfd{.fd = fd, .events = POLLIN},
                     pollfd{.fd = connection_.stream().input_fd(), .events = POLLRDHUP}};
  const bool is_ready = wait_for_any(watched, patience);
  if (watched[1].revents != 0) return fail(Errc::kUnreachable, "the client has gone");
  return is_ready;
}

Result<> Exchange::switch_protocols(Headers headers) {
  headers.set("Connection", "Upgrade");
  stage_ = Stage::kSwitched;
  return connection_.send_response(101, headers, std::nullopt);
}

void Exchange::impose(Headers headers) {
  for (Field& field : headers.fields) imposed_.set(std::move(field.name), std::move(field.value));
}

bool Exchange::conclude(const Result<>& outcome) {
  if (stage_ == Stage::kUnanswered) {
    if (!reply(outcome ? Response{.status = 204} : error_response(outcome.error()))) return false;
  } else if (!outcome || stage_ == Stage::kSwitched) {
    return false;
  }
  return connection_.end_body() && keeps_open_;
}

void serve_connection(Connection& connection, const Handler& handler) {
  while (true) {
    Result<Request> request = connection.receive_request(kHeadPatience);
    if (!request && request.error().code == Errc::kUnreachable) return;
    if (!request) {
      Response refusal = error_response(request.error());
      refusal.headers.add("Connection", "close");
      if (connection.send_response(refusal.status, refusal.headers, refusal.body.size()))
        (void)connection.write_body(refusal.body);
      break;
    }
    Exchange exchange(connection, *std::move(request));
    if (!exchange.conclude(call_guarded(handler, exchange))) break;
  }
  connection.stream().close_gently();
}

}  // namespace muster::web
