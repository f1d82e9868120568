#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// Refuses a request that could never start because of reservations: its own has too little or is over too soon, or
// others come round so often that they leave no gap as long as its time limit.
[[nodiscard]] Result<> check_reservation_fit(const Core& core, const JobSpec& spec);

// A warning, if the job's reservation ends before its time limit would.
[[nodiscard]] std::optional<std::string> cut_short_by_reservation(const Core& core, const JobSpec& spec);

}  // namespace muster::cluster
