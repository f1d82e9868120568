#pragma once

#include <string_view>

#include "cli/submit/failure.h"
#include "cli/submit/job_options.h"
#include "cli/submit/job_watch.h"

// Waiting for the job that srun or salloc has submitted.
namespace muster::cli {

// Waits until the job runs. On a signal, or when --immediate runs out, the job is cancelled. `failed` leads an error.
[[nodiscard]] Checked<Job> await_grant(JobWatch& watch, const Submitted& submitted, const JobOptions& options,
                                       std::string_view failed);

// --immediate has run out.
[[nodiscard]] std::unexpected<Failure> too_busy(std::string_view failed);

}  // namespace muster::cli
