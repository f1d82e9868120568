#pragma once

#include <algorithm>
#include <optional>

#include "base/time.h"

namespace muster::pilots {

// When to ask the site about the pilots: soon after something has happened, and then less and less often.
class PollPace {
 public:
  static constexpr Seconds kLeastGap{1};
  static constexpr Seconds kLongestGap{60};

  // Something has happened, of which the site will know more within this time.
  void expect_news(TimePoint now, Seconds within) {
    gap_ = kLeastGap;
    next_ = earliest(next_, now + within);
  }

  // Absent if there is nothing to watch, and no news is expected.
  [[nodiscard]] std::optional<TimePoint> next(bool watching) const {
    if (!next_ && !watching) return std::nullopt;
    return std::max(next_.value_or(last_ + gap_), last_ + std::max(rest_, kLeastGap));
  }

  void note_poll(TimePoint now) {
    last_ = now;
    next_.reset();
    gap_ = std::min(2 * gap_, kLongestGap);
  }

  // A site that fails is not hurried, whatever happens.
  void note_answer(TimePoint now, bool succeeded) {
    rest_ = succeeded ? Seconds{0} : std::clamp(2 * rest_, 2 * kLeastGap, kLongestGap);
    if (!succeeded) last_ = now;
  }

 private:
  TimePoint last_;
  std::optional<TimePoint> next_;
  Seconds gap_ = kLeastGap;
  Seconds rest_{};
};

}  // namespace muster::pilots
