#pragma once

#include <map>
#include <string>
#include <utility>

#include "base/time.h"

namespace muster::pilots {

// A partition of Muster's, and whether the pilots have GPUs.
using PilotKind = std::pair<std::string, bool>;

// What has gone wrong with each kind of pilot, and how long the site is therefore left in peace.
class Troubles {
 public:
  struct Trouble {
    std::string word;     // For squeue.
    std::string message;  // Empty once the site has taken another pilot.
    TimePoint next_try;
    Seconds pause{};
  };

  // Each doubles the pause, but those that come within one count as one.
  void note(const PilotKind& kind, std::string word, std::string message, TimePoint now);
  void add_detail(const PilotKind& kind, const std::string& detail);

  // The pause stays long until a pilot has been of use, for the site may take pilots that then fail.
  void note_acceptance(const PilotKind& kind, TimePoint now);
  void forget(const PilotKind& kind) { all_.erase(kind); }

  [[nodiscard]] bool may_ask(const PilotKind& kind, TimePoint now) const;
  [[nodiscard]] const Trouble* find(const PilotKind& kind) const;
  [[nodiscard]] const std::map<PilotKind, Trouble>& all() const { return all_; }

 private:
  std::map<PilotKind, Trouble> all_;
};

}  // namespace muster::pilots
