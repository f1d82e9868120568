#include "wire/client.h"

#include <poll.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "wire/home_machine.h"
#include "wire/repeatable.h"
#include "wire/socket.h"

namespace muster::wire {
namespace {

std::unexpected<Error> unreachable(std::string_view cause, std::string remedy) {
  return fail(Errc::kUnreachable, fmt::format("Unable to contact slurm controller: {}", cause), std::move(remedy));
}

constexpr const char* kOutcomeUnknown = "see `muster status`, and check with squeue whether the request took effect";

std::unexpected<Error> lost(const Error& error) { return unreachable(error.cause, kOutcomeUnknown); }

bool has_been_closed(int socket) {
  pollfd event{.fd = socket};
  return ::poll(&event, 1, 0) > 0;
}

}  // namespace

Result<Client> Client::connect(Milliseconds patience) {
  MUSTER_ASSIGN(const Home home, Home::in_use());
  return connect(home, patience);
}

Result<Client> Client::connect(const Home& home, Milliseconds patience) {
  constexpr Milliseconds kPause{20};
  for (Milliseconds waited{0};; waited += kPause) {
    Result<Fd> socket = connect_to(home.socket());
    if (socket) return Client(home, *std::move(socket));
    const Errc code = socket.error().code;
    if (code == Errc::kNotFound) {
      return unreachable(fmt::format("no cluster is up in {}", in_quotes(home.path)),
                         "start one with `muster up`, or set MUSTER_HOME to the cluster's folder");
    }
    if (code == Errc::kDenied) {
      return fail(Errc::kDenied, fmt::format("Access/permission denied: {}", socket.error().cause),
                  "a personal cluster serves only its owner; start your own with `muster up`");
    }
    if (code != Errc::kUnreachable || waited >= patience) {
      if (const auto machine = other_machine_of(home))
        return unreachable("the cluster was started on " + *machine,
                           "run this there, or `muster up` here if it has stopped");
      return unreachable(socket.error().cause, fmt::format("start it again with `muster up`; {} may say why it stopped",
                                                           in_quotes(home.log())));
    }
    ::usleep(std::chrono::microseconds(kPause).count());
  }
}

Result<> Client::send(RequestBody body) {
  // The leader may have changed since the last answer. Nothing is in doubt then, whatever the request.
  if (serial_ > 0 && has_been_closed(fd()) && path_exists(home_.leadership())) MUSTER_TRY(reconnect());
  if (auto* submit = std::get_if<Submit>(&body)) submit->token = random_bits() | 1U;
  latest_ = encode(Request{.serial = ++serial_, .body = std::move(body)});
  repeats_ = 0;
  return send_latest();
}

Result<> Client::send_latest() {
  if (latest_.size() > limits::kMessageBytes) {
    return fail(Errc::kTooLarge, fmt::format("the request is over the limit of {} bytes", limits::kMessageBytes),
                "split it into several");
  }
  stream_.queue(latest_);
  // A controller that refuses the connection says why before closing it, so a close is left for receive() to find.
  if (const Result<> sent = stream_.flush(kReplyPatience); !sent && sent.error().code != Errc::kUnreachable) {
    return lost(sent.error());
  }
  return {};
}

Result<> Client::reconnect() {
  MUSTER_ASSIGN(Client fresh, connect(home_, kConnectPatience));
  stream_ = std::move(fresh.stream_);
  return {};
}

// Also marks the request as a repeat.
bool Client::can_repeat() {
  constexpr int kMostRepeats = 5;  // Each takes a change of leader, which the request itself might be causing.
  if (repeats_ >= kMostRepeats || !path_exists(home_.leadership())) return false;
  Result<Request> request = decode_request(latest_);
  if (!request || !is_repeatable(request->body)) return false;
  if (auto* submit = std::get_if<Submit>(&request->body)) submit->again = true;
  latest_ = encode(*request);
  ++repeats_;
  return true;
}

Result<std::string_view> Client::await_message(std::optional<Milliseconds> patience) {
  while (true) {
    const Result<std::string_view> bytes = stream_.receive(patience);
    if (bytes) return bytes;
    if (bytes.error().code != Errc::kUnreachable || !can_repeat() || !reconnect()) return lost(bytes.error());
    MUSTER_TRY(send_latest());
  }
}

Result<ReplyBody> Client::await_answer(std::optional<Milliseconds> patience) {
  while (true) {
    MUSTER_ASSIGN(const std::string_view bytes, await_message(patience));
    MUSTER_ASSIGN(Reply reply, decode_reply(bytes));
    if (reply.serial != serial_ && reply.serial != 0) continue;
    auto* error = std::get_if<Error>(&reply.body);
    if (error == nullptr) return std::move(reply.body);
    if (repeats_ > 0 && error->code == Errc::kUnreachable) error->remedy = kOutcomeUnknown;
    return std::unexpected(std::move(*error));
  }
}

Result<ReplyBody> Client::receive_body(std::optional<Milliseconds> patience) {
  while (true) {
    const Result<std::string_view> bytes = stream_.receive(patience);
    if (!bytes) return lost(bytes.error());
    MUSTER_ASSIGN(Reply reply, decode_reply(*bytes));
    if (reply.serial != serial_ && reply.serial != 0) continue;  // 0 speaks of the connection as a whole.
    if (auto* error = std::get_if<Error>(&reply.body)) return std::unexpected(std::move(*error));
    return std::move(reply.body);
  }
}

Result<JobPage> Client::receive_page_and_ask_on(ListJobs query) {
  MUSTER_ASSIGN(const std::string_view bytes, await_message(kReplyPatience));
  if (const std::optional<JobId> cursor = peek_more_after(bytes)) {
    query.after = *cursor;
    latest_ = encode(Request{.serial = ++serial_, .body = std::move(query)});  // send() might replace `bytes`.
    MUSTER_TRY(send_latest());
  }
  MUSTER_ASSIGN(Reply reply, decode_reply(bytes));
  if (auto* page = std::get_if<JobPage>(&reply.body)) return std::move(*page);
  if (auto* error = std::get_if<Error>(&reply.body)) return std::unexpected(std::move(*error));
  return unexpected_reply();
}

std::unexpected<Error> Client::unexpected_reply() {
  return fail(Errc::kBadValue, "the controller's answer is not one that this command knows",
              "use the commands of the controller's release");
}

}  // namespace muster::wire
