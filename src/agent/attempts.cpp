#include "agent/attempts.h"

namespace muster::agent {
namespace {

launch::Instruction instruction_of(const Order& order) {
  return std::visit(
      []<class Kind>(const Kind& chosen) -> launch::Instruction {
        if constexpr (std::is_constructible_v<launch::Instruction, Kind>) return chosen;
        return std::monostate();
      },
      order);
}

}  // namespace

void Attempts::recover(const std::vector<AttemptKey>& recorded) {
  for (const AttemptKey key : recorded) {
    if (!find_or_add(key).recover()) attempts_.erase(key);
  }
}

Action Attempts::obey(Order order) {
  const std::optional<AttemptKey> key = subject_of(order);
  if (!key) return Action::kNothing;
  Attempt* attempt = find(*key);
  const Action action = decide(attempt ? attempt->phase() : Phase::kUnknown, order);
  switch (action) {
    case Action::kNothing: break;
    case Action::kLaunch: find_or_add(*key).launch(std::get<Launch>(std::move(order))); break;
    case Action::kForward: attempt->forward(instruction_of(order)); break;
    case Action::kEndUnlaunched: find_or_add(*key).end_unlaunched(); break;
    case Action::kRepeatEnd: attempt->repeat_reports(); break;
    case Action::kKill: attempt->forward(Stop{.attempt = *key, .cause = StopCause::kStale}); break;
    case Action::kForget:
      attempt->remove_record();
      attempts_.erase(*key);
      break;
  }
  return action;
}

std::vector<AttemptKey> Attempts::keys() const {
  std::vector<AttemptKey> keys;
  keys.reserve(attempts_.size());
  for (const auto& [key, attempt] : attempts_) keys.push_back(key);
  return keys;
}

void Attempts::repeat_reports() const {
  for (const auto& [key, attempt] : attempts_) attempt.repeat_reports();
}

Attempt* Attempts::find(AttemptKey key) {
  const auto found = attempts_.find(key);
  return found == attempts_.end() ? nullptr : &found->second;
}

Attempt& Attempts::find_or_add(AttemptKey key) {
  if (Attempt* known = find(key)) return *known;
  const auto report = [this, key](const Report& news) { handlers_.on_report(key, news); };
  return attempts_.try_emplace(key, loop_, host_, key, handlers_.make_berth(key), report).first->second;
}

}  // namespace muster::agent
