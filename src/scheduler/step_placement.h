#pragma once

#include <span>

#include "model/step.h"
#include "scheduler/hosts.h"

namespace muster {

// Places a step inside its job, beside the job's other running steps. Fills in what `spec` leaves to the job.
// Errc::kBusy if it would fit once those have ended.
[[nodiscard]] Result<Allocation> place_step(StepSpec& spec, const Job& job, std::span<const Step* const> others,
                                            const Inventory& inventory);

}  // namespace muster
