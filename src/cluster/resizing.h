#pragma once

#include <set>

#include "cluster/target.h"

// A resize ends one attempt of an elastic job and begins the next, so all that holds for attempts holds for sizes.
namespace muster::cluster {

// After a pass: launches the jobs that it has given their cores, and tells others to stop for a new size. Returns when
// to look again.
[[nodiscard]] std::optional<TimePoint> adjust_sizes(Core& core, const std::set<JobId>& fresh);

// Of a started job's time limit, if it has one.
[[nodiscard]] std::optional<Seconds> time_left_of(const Job& job, TimePoint now);

// What the next attempt takes over from one that has ended.
[[nodiscard]] ElasticRun elastic_run_after(const Job& ended, TimePoint now);

// `muster resize`.
[[nodiscard]] Result<> resize_job(const Target& target, const ResizeJob& request);

}  // namespace muster::cluster
