#include "login/inquiry.h"

#include "wire/frame_stream.h"
#include "wire/socket.h"

namespace muster::login {
namespace {

constexpr Seconds kAnswerPatience{70};  // A little longer than musterd gives PAM or a provider.

std::unexpected<Error> no_answer(const Error& why) {
  return fail(Errc::kUnreachable, "musterd does not answer: " + why.cause,
              "try again soon; `muster status` on the portal's host shows whether it is up");
}

}  // namespace

Result<Answer> inquire(const wire::Home& home, const Question& question, Fd* worker) {
  const std::string asked = encode(question);
  if (asked.size() > kLongestQuestion) return fail(Errc::kTooLarge, "that is too long for a credential", "check it");
  Result<Fd> socket = wire::connect_to(socket_path(home));
  if (!socket) return no_answer(socket.error());
  wire::FrameStream musterd(*std::move(socket));
  musterd.accept_descriptors();
  musterd.queue(asked);
  (void)musterd.flush(kAnswerPatience);  // It may have refused the connection already, and said why.
  const Result<std::string_view> bytes = musterd.receive(kAnswerPatience);
  if (!bytes) return no_answer(bytes.error());
  MUSTER_ASSIGN(Answer answer, decode_answer(*bytes));
  if (auto* error = std::get_if<Error>(&answer)) return std::unexpected(std::move(*error));
  if (worker != nullptr) *worker = musterd.take_descriptor();
  return answer;
}

}  // namespace muster::login
