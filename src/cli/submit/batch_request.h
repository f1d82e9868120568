#pragma once

#include <optional>

#include "cli/common/command.h"
#include "cli/submit/failure.h"
#include "cli/submit/job_options.h"

namespace muster::cli {

// What sbatch would submit for these arguments, "[OPTION]... [SCRIPT [ARGUMENT]...]", with the script's #SBATCH lines
// and the SBATCH_* variables. The request is in `submit`. Remarks on the options go to standard error.
// Absent if --help or --version has been answered instead.
[[nodiscard]] Checked<std::optional<JobOptions>> batch_request(Arguments arguments);

}  // namespace muster::cli
