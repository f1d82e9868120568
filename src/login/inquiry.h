#pragma once

#include <functional>
#include <optional>

#include "login/protocol.h"
#include "wire/channel.h"

namespace muster::login {

// One Question to this host's musterd. Destroying it abandons the answer.
class Inquiry {
 public:
  // From the loop, once; it may destroy the Inquiry. The Answer is no Error. `worker` comes with WorkerStarted.
  using Handler = std::function<void(Result<Answer> answer, Fd worker)>;

  Inquiry(wire::EventLoop& loop, const wire::Home& home, const Question& question, Handler on_answer);

 private:
  [[nodiscard]] Result<> ask(wire::EventLoop& loop, const wire::Home& home, const Question& question);
  void take(std::string_view bytes);
  void finish(Result<Answer> answer, Fd worker = {});

  Handler on_answer_;
  std::optional<wire::Channel> channel_;
  wire::Timer timer_;
};

// The alternative that a question is known to give.
template <class Wanted>
[[nodiscard]] Result<Wanted> answer_as(Result<Answer> answer) {
  if (!answer) return std::unexpected(std::move(answer).error());
  if (auto* wanted = std::get_if<Wanted>(&*answer)) return std::move(*wanted);
  return fail(Errc::kSystem, "musterd's answer is not one that muster-web knows", "restart both after an upgrade");
}

}  // namespace muster::login
