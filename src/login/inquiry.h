#pragma once

#include "base/fd.h"
#include "login/protocol.h"

// Puts a Question to this host's musterd. These block, and any thread may call them.
namespace muster::login {

// The Answer is no Error. `worker` is set if a socket comes with it.
[[nodiscard]] Result<Answer> inquire(const wire::Home& home, const Question& question, Fd* worker = nullptr);

// For the alternative that the question is known to give.
template <class Wanted>
[[nodiscard]] Result<Wanted> ask(const wire::Home& home, const Question& question, Fd* worker = nullptr) {
  MUSTER_ASSIGN(Answer answer, inquire(home, question, worker));
  if (auto* wanted = std::get_if<Wanted>(&answer)) return std::move(*wanted);
  return fail(Errc::kSystem, "musterd's answer is not one that muster-web knows", "restart both after an upgrade");
}

}  // namespace muster::login
