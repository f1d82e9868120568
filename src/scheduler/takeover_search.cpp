#include "scheduler/takeover_search.h"

#include <algorithm>

namespace muster {
namespace {

std::optional<TimePoint> time_to_shrink(const Planner& planner) {
  std::optional<TimePoint> time;
  for (const JobId id : planner.cluster().elastic()) {
    const Job& job = *planner.cluster().find(id);
    if (job.allocation != job.elastic->core && lends_extras(job, planner.cluster().inventory))
      time = std::max(time, std::optional(planner.timeline().shrink_time(job)));
  }
  return time;
}

}  // namespace

TakeoverSearch::TakeoverSearch(const Planner& planner)
    : planner_(planner), can_preempt_(has_levels(planner.cluster().inventory)), shrunk_by_(time_to_shrink(planner)) {}

std::optional<Takeover> TakeoverSearch::by_preempting(const Applicant& applicant, const Booking* booking) {
  const std::optional<Kind> kind = booking == nullptr ? kind_of(applicant) : std::nullopt;
  if (kind && without_victims_.contains(*kind)) return std::nullopt;
  if (const Counter* full = planner_.full_counter(applicant); full != nullptr && !has_soft_holders(*full))
    return std::nullopt;
  std::optional<Takeover> takeover =
      plan_takeover(planner_, applicant, booking != nullptr ? booking->time : TimePoint::max());
  if (!takeover && kind) without_victims_.insert(*kind);
  return takeover;
}

std::optional<Takeover> TakeoverSearch::by_shrinking(const Applicant& applicant) {
  const std::optional<Kind> kind = kind_of(applicant);
  if (kind && without_extras_.contains(*kind)) return std::nullopt;
  if (!shrunk_by_ || applicant.job->last_chance().value_or(TimePoint::max()) < *shrunk_by_) return std::nullopt;
  Placed placed = planner_.place_at(applicant, planner_.timeline().soon(), {.shrunk = true});
  if (placed) placed = planner_.place_at(applicant, *shrunk_by_);
  if (!placed) {
    if (kind) without_extras_.insert(*kind);
    return std::nullopt;
  }
  const bool firm = applicant.level.firm && !planner_.strays_beyond_quota(applicant, *placed);
  return Takeover{.booking = {.time = *shrunk_by_,
                              .partition = applicant.partition->config.name,
                              .allocation = *std::move(placed),
                              .firm = firm}};
}

std::optional<TakeoverSearch::Kind> TakeoverSearch::kind_of(const Applicant& applicant) {
  if (!applicant.counters.empty() || applicant.reservation != nullptr) return std::nullopt;
  return Kind(applicant.demand, applicant.partition, applicant.level, applicant.time_limit);
}

bool TakeoverSearch::has_soft_holders(const Counter& counter) {
  const auto [entry, added] = softly_held_.try_emplace(counter);
  if (added) entry->second = !soft_holders(planner_, counter).empty();
  return entry->second;
}

}  // namespace muster
