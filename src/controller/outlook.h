#pragma once

#include <chrono>

#include "cluster/diagnosis.h"
#include "cluster/forecast.h"
#include "model/queries.h"

namespace muster::controller {

// Looks ahead for users. That runs the scheduler many times on the controller's thread, so it gets a fifth of the
// time at most: beyond that, listings show the last estimates and `muster why` gives only the cause.
class Outlook {
 public:
  void add_estimates(const cluster::Core& core, JobPage& page);

  // `ask` is called with the effort that can be afforded, up to `wanted`.
  [[nodiscard]] Result<Diagnosis> within_means(cluster::Effort wanted,
                                               const std::function<Result<Diagnosis>(cluster::Effort)>& ask);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool can_afford() const;
  void spend_since(Clock::time_point start);

  Clock::time_point paid_off_;  // When the time spent will have been earned.
  cluster::Estimates estimates_;
  std::optional<std::uint64_t> revision_;
  TimePoint made_;
};

}  // namespace muster::controller
