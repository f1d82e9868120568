#include "pilots/troubles.h"

#include <algorithm>

namespace muster::pilots {
namespace {

constexpr Seconds kFirstRespite{10};
constexpr Seconds kLongestRespite{600};

}  // namespace

void Troubles::note(const PilotKind& kind, std::string word, std::string message, TimePoint now) {
  Trouble& trouble = all_[kind];
  trouble.word = std::move(word);
  trouble.message = std::move(message);
  if (now < trouble.next_try) return;
  trouble.pause = std::clamp(2 * trouble.pause, kFirstRespite, kLongestRespite);
  trouble.next_try = now + trouble.pause;
}

void Troubles::add_detail(const PilotKind& kind, const std::string& detail) {
  if (find(kind) != nullptr && !all_.at(kind).message.contains(detail)) all_.at(kind).message += ": " + detail;
}

void Troubles::note_acceptance(const PilotKind& kind, TimePoint now) {
  if (all_.contains(kind) && may_ask(kind, now)) all_.at(kind).message.clear();
}

bool Troubles::may_ask(const PilotKind& kind, TimePoint now) const {
  const auto found = all_.find(kind);
  return found == all_.end() || found->second.next_try <= now;
}

const Troubles::Trouble* Troubles::find(const PilotKind& kind) const {
  const auto found = all_.find(kind);
  return found == all_.end() || found->second.message.empty() ? nullptr : &found->second;
}

}  // namespace muster::pilots
