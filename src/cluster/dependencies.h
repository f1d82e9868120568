#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// Reads a request's dependencies: every job that they name must exist, and none may lead back to `dependent`.
[[nodiscard]] Result<> check_dependencies(const Core& core, Dependencies& dependencies,
                                          const std::optional<JobRef>& dependent);

// Brings a waiting job's verdicts up to date. Returns when to look again, if only time stands in the way.
std::optional<TimePoint> judge_dependencies(Core& core, JobId id);

// With aftercorr, splits off the tasks whose partners have already ended.
void split_for_ended_partners(Core& core, JobId id);

// Has everything that waits for this job looked at again.
void wake_dependents(Core& core, JobId id);

// The same for the singleton that may be next in line under the job's name.
void wake_namesake(Core& core, const Job& job);

}  // namespace muster::cluster
