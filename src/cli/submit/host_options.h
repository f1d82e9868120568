#pragma once

#include "cli/submit/job_options.h"

namespace muster::cli {

// Turns --nodelist, --nodefile, --exclude and SLURM_HOSTFILE into hostlists. With the arbitrary distribution, the list
// also gives the counts of tasks and nodes.
[[nodiscard]] Result<> settle_hosts(JobOptions& options);

}  // namespace muster::cli
