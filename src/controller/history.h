#pragma once

#include "cluster/core.h"
#include "store/store.h"

// Answers that come from the store, which may lag behind the core.
namespace muster::controller {

[[nodiscard]] Result<JobPage> list_history(const cluster::Core& core, store::Store& store,
                                           const cluster::Caller& caller, const ListHistory& query);

[[nodiscard]] Result<StepPage> list_steps(store::Store& store, const ListSteps& query);
[[nodiscard]] Result<Step> find_step(store::Store& store, AttemptKey attempt, StepId id);

}  // namespace muster::controller
