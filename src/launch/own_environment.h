#pragma once

#include "model/job_environment.h"

namespace muster::launch {

// This process's.
[[nodiscard]] Environment own_environment();

}  // namespace muster::launch
