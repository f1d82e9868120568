#include "login/inquiry.h"

#include "wire/socket.h"

namespace muster::login {
namespace {

constexpr Seconds kAnswerPatience{70};  // A little longer than musterd gives PAM or a provider.

std::unexpected<Error> no_answer(std::string_view cause) {
  return fail(Errc::kUnreachable, "musterd does not answer: " + std::string(cause),
              "try again soon; `muster status` on the portal's host shows whether it is up");
}

}  // namespace

Inquiry::Inquiry(wire::EventLoop& loop, const wire::Home& home, const Question& question, Handler on_answer)
    : on_answer_(std::move(on_answer)), timer_(loop) {
  if (const Result<> asked = ask(loop, home, question); !asked) {
    timer_.start(Milliseconds{0}, [this, error = asked.error()] { finish(std::unexpected(error)); });
  } else {
    timer_.start(kAnswerPatience, [this] { finish(no_answer("it took too long")); });
  }
}

Result<> Inquiry::ask(wire::EventLoop& loop, const wire::Home& home, const Question& question) {
  const std::string bytes = encode(question);
  if (bytes.size() > kLongestQuestion) return fail(Errc::kTooLarge, "that is too long for a credential", "check it");
  Result<Fd> socket = wire::connect_to(socket_path(home));
  if (!socket) return no_answer(socket.error().cause);
  wire::FrameStream stream(*std::move(socket));
  stream.accept_descriptors();
  channel_.emplace(loop, std::move(stream),
                   wire::Channel::Handlers{.on_message = [this](std::string_view answer) { take(answer); },
                                           .on_close = [this](const Error& why) { finish(no_answer(why.cause)); }});
  channel_->send(bytes);
  return {};
}

void Inquiry::take(std::string_view bytes) {
  Result<Answer> answer = decode_answer(bytes);
  if (answer && std::holds_alternative<Error>(*answer)) answer = std::unexpected(std::get<Error>(*answer));
  finish(std::move(answer), channel_->stream().take_descriptor());
}

void Inquiry::finish(Result<Answer> answer, Fd worker) {
  timer_.cancel();
  channel_.reset();
  std::exchange(on_answer_, nullptr)(std::move(answer), std::move(worker));
}

}  // namespace muster::login
