#pragma once

#include "cluster/core.h"

namespace muster::cluster {

[[nodiscard]] Result<Submitted> submit(Core& core, const Caller& caller, Submit request);

enum class TimeLimit : bool { kRequested, kGranted };  // A granted one may exceed the partition's.

// Fills in the default partition, and checks the spec as a new or edited waiting job's.
// Returns the least that it comes to.
[[nodiscard]] Result<Totals> admit_spec(const Core& core, JobSpec& spec, TimeLimit limit);

// The last moment at which a job with a deadline can still start.
[[nodiscard]] std::optional<TimePoint> last_chance(const JobSpec& spec);

// The limit that a waiting job shows, until its partition is chosen.
[[nodiscard]] Seconds expected_time_limit(const Core& core, const JobSpec& spec);

}  // namespace muster::cluster
