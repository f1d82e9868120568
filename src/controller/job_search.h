#pragma once

#include "cluster/core.h"
#include "model/queries.h"
#include "store/store.h"

namespace muster::controller {

[[nodiscard]] Result<JobPage> search_jobs(const cluster::Core& core, store::Store& store, SearchJobs query);

// Unfinished jobs are all in memory, so a search for them alone does not.
[[nodiscard]] bool reads_history(const SearchJobs& query);

}  // namespace muster::controller
