#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

// Tries changes that the owner could make to a waiting job, each on a copy of the core and through the checks that
// `scontrol update` has. Keeps those with which its first task starts before `before`, the soonest first.
// `tasks` narrows a record of several.
[[nodiscard]] std::vector<Suggestion> suggest(const Core& core, const Job& job, const IndexSet& tasks, Reason reason,
                                              TimePoint before);

}  // namespace muster::cluster
