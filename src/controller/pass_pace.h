#pragma once

#include <chrono>
#include <optional>

#include "cluster/advance.h"

namespace muster::controller {

// On a large cluster a pass takes milliseconds even if it starts one job, and something ends in every turn. Passes
// would then leave no time for anything else. So each is followed by a pause, in which more room comes free for the
// next. The more a pass has started, the shorter its pause, and the more the next may start.
class PassPace {
 public:
  static constexpr std::size_t kMostStarts = 768;

  // As cluster::advance() with Starts::kSome, but it makes no pass during a pause.
  void advance(cluster::Core& core);

  // For a caller whose answer says whether its job has started.
  void end_pause() { pause_end_ = {}; }

  // When to call again for a pass that is being held back.
  [[nodiscard]] std::optional<TimePoint> next_pass(const cluster::Core& core) const;

  [[nodiscard]] static std::chrono::microseconds pause_after(std::chrono::microseconds spent, std::size_t starts);
  [[nodiscard]] static std::size_t most_starts_after(std::size_t starts);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point pause_end_;
  std::size_t most_starts_ = cluster::kSomeStarts;
};

}  // namespace muster::controller
