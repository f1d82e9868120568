#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

// The answers to `muster why`.
namespace muster::cluster {

enum class Effort : std::uint8_t { kCauseOnly, kEstimate, kSuggestions };

// An array's id stands for the task that has most to tell: the next to start, or else one that runs or has failed.
[[nodiscard]] Result<Diagnosis> diagnose(const Core& core, const JobRef& ref, Effort effort);

// As if it were submitted now. The core is left as it was.
[[nodiscard]] Result<Diagnosis> diagnose(Core& core, const Caller& caller, Submit request, Effort effort);

}  // namespace muster::cluster
