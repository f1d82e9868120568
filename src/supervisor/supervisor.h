#pragma once

#include "base/result.h"

namespace muster::supervisor {

// Runs the attempt whose record and socket this process was started with (see launch/record.h), and returns once
// nothing of it is left and its end is in the record.
[[nodiscard]] Result<> supervise();

}  // namespace muster::supervisor
