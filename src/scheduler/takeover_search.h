#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "scheduler/preemption.h"

namespace muster {

// Looks for room that running jobs could be made to give up, during one pass. Room only shrinks meanwhile, so a search
// that has failed is not made again for a like job.
class TakeoverSearch {
 public:
  explicit TakeoverSearch(const Planner& planner);

  [[nodiscard]] bool can_preempt() const { return can_preempt_; }
  [[nodiscard]] bool can_shrink() const { return shrunk_by_.has_value(); }

  // Absent unless that would start it sooner than the booking that it has.
  [[nodiscard]] std::optional<Takeover> by_preempting(const Applicant& applicant, const Booking* booking);

  // What elastic jobs have beyond their cores, even behind another's booking: those shrink for any job.
  [[nodiscard]] std::optional<Takeover> by_shrinking(const Applicant& applicant);

 private:
  using Kind = std::tuple<const Demand*, const Partition*, Level, Seconds>;

  // Absent for a job that a limit or a reservation sets apart from others of its shape.
  [[nodiscard]] static std::optional<Kind> kind_of(const Applicant& applicant);
  [[nodiscard]] bool has_soft_holders(const Counter& counter);

  const Planner& planner_;
  bool can_preempt_;
  std::optional<TimePoint> shrunk_by_;  // When every elastic job could be down to its core, unless they all are.
  std::map<Counter, bool> softly_held_;
  std::set<Kind> without_victims_;
  std::set<Kind> without_extras_;
};

}  // namespace muster
