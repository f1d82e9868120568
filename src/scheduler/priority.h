#pragma once

#include "model/queries.h"
#include "scheduler/fair_share.h"

namespace muster {

// Of an eligible job. Weights only share out kUsualPriority, so one that an admin sets above that is always first.
[[nodiscard]] PriorityParts priority_parts(const Job& job, const FairShare& fair_share, const Policy& policy,
                                           TimePoint now);

// At least 1, since 0 means held.
[[nodiscard]] std::uint32_t sum_of(const PriorityParts& parts);

// Whether an admin has put it ahead of others.
[[nodiscard]] constexpr bool is_expedited(const auto& spec_or_terms) {
  return spec_or_terms.priority > kUsualPriority || spec_or_terms.nice < 0;
}

}  // namespace muster
