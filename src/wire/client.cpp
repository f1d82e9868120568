#include "wire/client.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "wire/socket.h"

namespace muster::wire {
namespace {

std::unexpected<Error> unreachable(std::string_view cause, std::string remedy) {
  return fail(Errc::kUnreachable, fmt::format("Unable to contact slurm controller: {}", cause), std::move(remedy));
}

std::unexpected<Error> lost(const Error& error) {
  return unreachable(error.cause, "see `muster status`, and check with squeue whether the request took effect");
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
    if (socket) return Client(*std::move(socket));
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
      return unreachable(socket.error().cause, fmt::format("start it again with `muster up`; {} may say why it stopped",
                                                           in_quotes(home.log())));
    }
    ::usleep(std::chrono::microseconds(kPause).count());
  }
}

Result<> Client::send(RequestBody body) {
  const std::string bytes = encode(Request{.serial = ++serial_, .body = std::move(body)});
  if (bytes.size() > limits::kMessageBytes) {
    return fail(Errc::kTooLarge, fmt::format("the request is over the limit of {} bytes", limits::kMessageBytes),
                "split it into several");
  }
  stream_.queue(bytes);
  // A controller that refuses the connection says why before closing it, so a close is left for receive() to find.
  if (const Result<> sent = stream_.flush(kReplyPatience); !sent && sent.error().code != Errc::kUnreachable) {
    return lost(sent.error());
  }
  return {};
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
  const Result<std::string_view> bytes = stream_.receive(kReplyPatience);
  if (!bytes) return lost(bytes.error());
  if (const std::optional<JobId> cursor = peek_more_after(*bytes)) {
    query.after = *cursor;
    MUSTER_TRY(send(std::move(query)));
  }
  MUSTER_ASSIGN(Reply reply, decode_reply(*bytes));
  if (auto* page = std::get_if<JobPage>(&reply.body)) return std::move(*page);
  if (auto* error = std::get_if<Error>(&reply.body)) return std::unexpected(std::move(*error));
  return unexpected_reply();
}

std::unexpected<Error> Client::unexpected_reply() {
  return fail(Errc::kBadValue, "the controller's answer is not one that this command knows",
              "use the commands of the controller's release");
}

}  // namespace muster::wire
