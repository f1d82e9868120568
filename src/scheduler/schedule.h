#pragma once

#include <optional>
#include <vector>

#include "scheduler/preemption.h"

namespace muster {

// For a record of several array tasks, each start and each takeover is for the first that is left.
struct Start {
  JobId job{};
  std::string partition;
  Allocation allocation;
  Seconds time_limit{};
  std::uint32_t priority{};
};

// To be carried out in this order. A start or a takeover uses up the record's booking.
struct Plan {
  std::vector<Start> starts;
  std::vector<std::pair<JobId, Takeover>> takeovers;
  std::vector<std::pair<JobId, std::optional<Booking>>> bookings;  // Those that change.
  bool unfinished{};  // What it does gives jobs that it has passed over another chance: schedule again.

  [[nodiscard]] bool empty() const { return starts.empty() && takeovers.empty() && bookings.empty(); }
};

// Goes through the waiting jobs by level and priority. Each starts if that delays no booking; if not, it preempts
// jobs that it outranks, or is booked the earliest time that requested times allow. Same state and time, same plan.
// It stops, unfinished, once it has `most_starts`.
[[nodiscard]] Plan schedule(const ClusterState& cluster, TimePoint now, std::size_t most_starts = SIZE_MAX);

// When the plan may next change with no event: a booking is due, a reservation begins or ends, or a grant runs out.
[[nodiscard]] std::optional<TimePoint> next_turning_point(const ClusterState& cluster, TimePoint now);

}  // namespace muster
