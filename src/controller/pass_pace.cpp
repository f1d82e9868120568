#include "controller/pass_pace.h"

#include <algorithm>

#include "cluster/advance.h"
#include "scheduler/schedule.h"

namespace muster::controller {

void PassPace::advance(cluster::Core& core) {
  if (!is_large(core.inventory())) {
    cluster::advance(core, cluster::Starts::kSome);
    return;
  }
  cluster::advance(core, cluster::Starts::kWithheld);
  const Clock::time_point start = Clock::now();
  if (!core.needs_scheduling || start < pause_end_) return;
  const std::size_t started_before = core.relations().started_jobs();
  cluster::advance(core, cluster::Starts::kSome, most_starts_);
  const Clock::time_point end = Clock::now();
  const std::size_t starts = std::max(core.relations().started_jobs(), started_before) - started_before;
  const auto spent = std::chrono::duration_cast<std::chrono::microseconds>(end - start);
  pause_end_ = starts >= most_starts_ ? end : end + pause_after(spent, starts);
  most_starts_ = most_starts_after(starts);
}

std::optional<TimePoint> PassPace::next_pass(const cluster::Core& core) const {
  if (!core.needs_scheduling || !is_large(core.inventory())) return std::nullopt;
  return core.now() + std::chrono::ceil<Milliseconds>(std::max(pause_end_ - Clock::now(), Clock::duration::zero()));
}

std::size_t PassPace::most_starts_after(std::size_t starts) {
  return std::clamp(2 * starts, cluster::kSomeStarts, kMostStarts);
}

std::chrono::microseconds PassPace::pause_after(std::chrono::microseconds spent, std::size_t starts) {
  constexpr std::int64_t kLengths = 8;
  constexpr std::chrono::microseconds kLongest = Milliseconds{200};
  constexpr auto kFull = static_cast<std::int64_t>(kMostStarts);
  const std::int64_t unused = std::max<std::int64_t>(kFull - static_cast<std::int64_t>(starts), 0);
  return std::min(spent * kLengths, kLongest) * unused / kFull;
}

}  // namespace muster::controller
