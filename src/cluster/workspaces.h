#pragma once

#include "cluster/core.h"

// The site's rules for the jobs of `muster dev`. Other jobs pass unchanged.
namespace muster::cluster {

// Gives a new workspace the site's defaults, unless its owner has one of that name, or too many.
[[nodiscard]] Result<> open_workspace(const Core& core, Uid owner, JobSpec& spec);

// For a job whose partitions are known.
void add_workspace_time(const Core& core, JobSpec& spec);

// For a job whose size is known. One that names no time limit is given the longest that it may have.
[[nodiscard]] Result<> cap_workspace(const Core& core, const Job& job, JobSpec& spec);

}  // namespace muster::cluster
