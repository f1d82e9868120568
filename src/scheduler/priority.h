#pragma once

#include "model/queries.h"
#include "scheduler/fair_share.h"

namespace muster {

// Of an eligible job. Weights only share out kUsualPriority, so one that an admin sets above that is always first.
[[nodiscard]] PriorityParts priority_parts(const Job& job, const FairShare& fair_share, const Policy& policy,
                                           TimePoint now);

// For an owner with a backlog, or in order of arrival, the parts add up to these two. Only the second ever changes.
[[nodiscard]] std::int64_t steady_priority(const Job& job, const Policy& policy);
[[nodiscard]] std::int64_t fair_share_points(const Payer& payer, const FairShare& fair_share, const Policy& policy);

// At least 1, since 0 means held.
[[nodiscard]] std::uint32_t sum_of(const PriorityParts& parts);

// Whether an admin has put it ahead of others.
[[nodiscard]] constexpr bool is_expedited(const auto& spec_or_terms) {
  return spec_or_terms.priority > kUsualPriority || spec_or_terms.nice < 0;
}

}  // namespace muster
