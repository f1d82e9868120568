#include "cli/step/host_link.h"

#include <algorithm>

#include "wire/home.h"
#include "wire/socket.h"
#include "wire/stream_request.h"

namespace muster::cli {
namespace {

constexpr Milliseconds kFirstPause{50};
constexpr Milliseconds kLongestPause{1000};

}  // namespace

HostLink::HostLink(Doorway doorway, wire::AttachStep request)
    : host_(std::move(doorway.host)),
      agent_socket_(std::move(doorway.agent)),
      route_(std::move(doorway.route)),
      request_(std::move(request)) {}

pollfd HostLink::wanted(bool reading) const {
  if (!stream_) return {.fd = -1};
  // However slow srun's reader is, a broken connection has to be made again before the host gives srun up.
  const int incoming = reading || phase_ == Phase::kCalling ? POLLIN : 0;
  const auto events =
      static_cast<short>(incoming | (route_ ? POLLRDHUP : 0) | (stream_->unsent_bytes() > 0 ? POLLOUT : 0));
  return {.fd = events != 0 ? stream_->fd() : -1, .events = events};
}

void HostLink::exchange(const pollfd& event, const Receiver& take) {
  Result<> outcome;
  if (phase_ == Phase::kWaitingToCall && Clock::now() >= next_call_) {
    outcome = call();
  } else if (stream_ && event.revents != 0) {
    if (!stream_->write_some()) stream_->discard_unsent();
    if ((event.events & POLLIN) || (event.revents & POLLRDHUP)) outcome = read(take);
  } else if (route_ && phase_ == Phase::kOpen && !(event.events & POLLIN) && Clock::now() >= next_count_) {
    tell_count();  // A close waits behind what is unread, but a write meets it at once.
  }
  if (!outcome) lose(outcome.error(), take);
}

Result<> HostLink::call() {
  request_.received = receipts_.count();
  std::string socket = agent_socket_;
  if (route_) {
    MUSTER_ASSIGN(const wire::Home home, wire::Home::in_use());
    socket = home.streams_socket();
  }
  Result<Fd> connection = wire::connect_to(socket);
  if (!connection) {
    return fail(connection.error().code == Errc::kDenied ? Errc::kDenied : Errc::kUnreachable,
                connection.error().cause);
  }
  stream_.emplace(*std::move(connection));
  phase_ = Phase::kCalling;
  write(route_ ? wire::encode(wire::StreamRequest{.route = *route_, .attach = request_})
               : wire::encode(wire::FromSrun(request_)));
  return {};
}

Result<> HostLink::read(const Receiver& take) {
  MUSTER_TRY(stream_->read_some());
  while (stream_) {
    MUSTER_ASSIGN(const auto bytes, stream_->next());
    if (!bytes) break;
    MUSTER_ASSIGN(wire::ToSrun message, wire::decode_to_srun(*bytes));
    if (auto* error = std::get_if<Error>(&message)) return std::unexpected(std::move(*error));
    if (const auto* answer = std::get_if<wire::Attached>(&message)) {
      MUSTER_TRY(resume(*answer));
    } else if (const auto* receipt = std::get_if<wire::Received>(&message)) {
      (void)outbox_.confirm(receipt->count);
    } else {
      if (route_ && receipts_.note(bytes->size())) tell_count();
      take(std::move(message));
    }
  }
  return {};
}

Result<> HostLink::resume(const wire::Attached& answer) {
  if (!outbox_.confirm(answer.received)) {
    return fail(Errc::kBadValue, "its answer makes no sense", "check that both ends are Muster programs");
  }
  phase_ = Phase::kOpen;
  was_attached_ = true;
  meeting_port_ = answer.meeting_port;
  pause_ = {};
  for (const std::string& message : outbox_.kept()) write(message);
  return {};
}

void HostLink::send(std::string message) {
  if (phase_ == Phase::kOpen) write(message);
  if (route_ && !closed()) outbox_.keep(std::move(message));
}

// A host that has gone shows when it is read, after whatever it sent last.
void HostLink::write(std::string_view message) {
  if (!stream_->send(message)) stream_->discard_unsent();
}

void HostLink::tell_count() {
  next_count_ = Clock::now() + kLongestPause;
  write(wire::encode(wire::FromSrun(wire::Received{receipts_.count()})));
}

void HostLink::hang_up() {
  if (!route_) close();
  if (!std::exchange(hanging_up_, true)) send(wire::encode(wire::FromSrun(wire::Farewell{})));
}

void HostLink::close() {
  stream_.reset();
  phase_ = Phase::kClosed;
}

void HostLink::lose(const Error& why, const Receiver& take) {
  close();
  if (why.code == Errc::kUnreachable && (route_ || !was_attached_)) {
    phase_ = Phase::kWaitingToCall;
    why_away_ = why.cause;
    next_call_ = Clock::now() + pause_;
    pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
  } else if (!hanging_up_) {
    take(why);
  }
}

}  // namespace muster::cli
