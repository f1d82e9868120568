#pragma once

#include "model/job_spec.h"
#include "scheduler/hosts.h"

namespace muster {

// Checks that the request could run some day, and returns the least that it comes to.
// A refusal says what there is: the names, limits or sizes that would fit.
[[nodiscard]] Result<Totals> admit(const Resources& resources, const Inventory& inventory);

// Checks a time limit against each partition of the request.
[[nodiscard]] Result<> check_time_limit(Seconds limit, const Resources& resources, const Inventory& inventory);

[[nodiscard]] Result<const Partition*> partition_named(std::string_view name, const Inventory& inventory);

}  // namespace muster
