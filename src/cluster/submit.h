#pragma once

#include "cluster/core.h"

namespace muster::cluster {

[[nodiscard]] Result<Submitted> submit(Core& core, const Caller& caller, Submit request);

// Checks the request of a new or edited waiting job, whose owner and tasks are set, and gives the job its spec, with
// every default, its time limit and its size. `before` is the record that it replaces. Returns warnings.
[[nodiscard]] Result<std::vector<std::string>> admit_job(const Core& core, Job& job, JobSpec asked, bool by_admin,
                                                         const Job* before);

// The limit that a waiting job shows, until its partition is chosen.
[[nodiscard]] Seconds expected_time_limit(const Core& core, const JobSpec& spec);

}  // namespace muster::cluster
