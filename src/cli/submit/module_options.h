#pragma once

#include <span>
#include <string>

#include "cli/submit/job_options.h"

namespace muster::cli {

// Notes the modules that the job will start with: those of --modules, with what they need of its GPUs, or else the
// loaded ones in the environment that it gets.
[[nodiscard]] Result<> settle_modules(JobOptions& options, std::span<const std::string> environment);

}  // namespace muster::cli
