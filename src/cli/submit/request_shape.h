#pragma once

#include "cli/submit/job_options.h"

namespace muster::cli {

// Makes the options that bear on one another into one consistent Resources.
[[nodiscard]] Result<> settle_shape(JobOptions& options);

}  // namespace muster::cli
