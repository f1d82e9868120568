#include "controller/outlook.h"

#include <algorithm>

namespace muster::controller {
namespace {

constexpr int kTimesSpent = 5;
constexpr Seconds kCredit{5};
constexpr Seconds kShelfLife{60};  // Priorities drift even when nothing happens.

}  // namespace

bool Outlook::can_afford() const { return paid_off_ < Clock::now() + kCredit; }

void Outlook::spend_since(Clock::time_point start) {
  paid_off_ = std::max(paid_off_, start) + (Clock::now() - start) * kTimesSpent;
}

void Outlook::add_estimates(const cluster::Core& core, JobPage& page) {
  const auto waits = [](const JobView& view) {
    return view.job.state == JobState::kPending && view.job.hold == Hold::kNone;
  };
  if (std::ranges::none_of(page.jobs, waits)) return;
  if ((revision_ != core.revision || core.now() - made_ > kShelfLife) && can_afford()) {
    const Clock::time_point start = Clock::now();
    estimates_ = cluster::Forecast(core).run();
    revision_ = core.revision;
    made_ = core.now();
    spend_since(start);
  }
  for (JobView& view : page.jobs) {
    if (!waits(view)) continue;
    const auto found = estimates_.find(cluster::first_task_of(view.job));
    view.estimate = found != estimates_.end() ? found->second : cluster::booked_start(view.job, core.now());
    if (view.estimate) view.estimate->time = std::max(*view.estimate->time, core.now());
  }
}

Result<Diagnosis> Outlook::within_means(cluster::Effort wanted,
                                        const std::function<Result<Diagnosis>(cluster::Effort)>& ask) {
  const bool affordable = can_afford();
  const Clock::time_point start = Clock::now();
  Result<Diagnosis> diagnosis = ask(affordable ? wanted : cluster::Effort::kCauseOnly);
  if (affordable) spend_since(start);
  if (!affordable && diagnosis && diagnosis->job.state == JobState::kPending) {
    diagnosis->warnings.emplace_back("the controller is too busy to look ahead; ask again in a few seconds");
  }
  return diagnosis;
}

}  // namespace muster::controller
