#pragma once

#include "launch/handover.h"

namespace muster::supervisor {

// Runs the attempt, and returns once nothing of it is left and its end is in the record.
[[nodiscard]] Result<> supervise(launch::Handover attempt);

}  // namespace muster::supervisor
