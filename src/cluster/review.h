#pragma once

#include "cluster/core.h"

// A waiting job is held to the policy as it is now. One that it no longer lets run is barred: it stays in the queue,
// with the cause as its problem, until the policy or the job changes.
namespace muster::cluster {

// After a change of the policy, or of who is in an account. Returns a warning if any job is barred.
std::optional<std::string> review_waiting_jobs(Core& core, std::optional<Uid> only_of = std::nullopt);

// When it returns to the queue, or is released.
void review_job(Core& core, JobId id);

}  // namespace muster::cluster
