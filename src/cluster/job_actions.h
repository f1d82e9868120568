#pragma once

#include "cluster/core.h"

// What scancel and scontrol do to jobs.
namespace muster::cluster {

[[nodiscard]] Result<JobsChanged> change_jobs(Core& core, const Caller& caller, const ChangeJobs& request);

// An interactive job's command has ended.
[[nodiscard]] Result<> finish_job(Core& core, const Caller& caller, const FinishJob& request);

// The job's srun or salloc has gone without a word. Batch jobs, and detached ones once started, need none.
void abandon_job(Core& core, JobId id);

}  // namespace muster::cluster
