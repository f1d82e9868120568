#pragma once

#include <expected>
#include <span>

#include "scheduler/placement.h"
#include "scheduler/state.h"

namespace muster {

// What a limit leaves for one more job.
struct Allowance {
  const Limit* limit{};
  std::int64_t left{};
};

// A placement, or the limit that every placement would break; null if there is no room at all.
using Placed = std::expected<Allocation, const Limit*>;

[[nodiscard]] Placed place_within_limits(const Demand& demand, std::vector<Offer> offers,
                                         std::span<const Allowance> allowances, const RequestMix* mix);

// The limit that would stop the job in this partition even if nothing else ran.
[[nodiscard]] const Limit* limit_never_met(const Job& job, const Demand& demand, const Partition& partition,
                                           const Inventory& inventory);

// Refuses a new or edited job that no partition's limits could ever allow, or that is one submission too many.
// `before` is the record that it replaces.
[[nodiscard]] Result<> check_limits(const ClusterState& cluster, const Job& job, const Job* before = nullptr);

}  // namespace muster
