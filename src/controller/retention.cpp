#include "controller/retention.h"

#include <algorithm>

#include "base/log.h"
#include "store/eraser.h"

namespace muster::controller {
namespace {

constexpr Milliseconds kBatchTime{5};
constexpr Milliseconds kBetweenBatches{45};
constexpr Seconds kShortestRest{1};
constexpr Seconds kLongestRest{60};

}  // namespace

Retention::Retention(wire::EventLoop& loop, Ledger& ledger) : ledger_(ledger), timer_(loop) { look_again(); }

void Retention::look_again() {
  timer_.start(kBetweenBatches, [this] { erase_some(); });
}

void Retention::erase_some() {
  const Seconds retention = ledger_.core().settings().history_retention;
  if (retention == kUnlimited) return;
  const Result<bool> more = ledger_.store().erase_history(current_time() - retention, store::lasting(kBatchTime));
  if (!more) log("old history is kept for now: {}", describe(more.error()));
  const Seconds rest = more ? std::clamp(retention / 10, kShortestRest, kLongestRest) : kLongestRest;
  timer_.start(more.value_or(false) ? kBetweenBatches : rest, [this] { erase_some(); });
}

}  // namespace muster::controller
