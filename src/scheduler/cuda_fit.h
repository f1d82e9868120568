#pragma once

#include <string>

#include "model/config.h"
#include "model/resources.h"

// Whether a host's GPUs can run what a job's modules were built for.
namespace muster {

// "driver 418.39"; empty if every GPU there that the job could get will do. What a host does not know counts as fit.
[[nodiscard]] std::string cuda_misfit(const Resources& resources, const HostConfig& host);

// "an NVIDIA driver of 525 or later, and a compute capability of 5.0 to 9.0"
[[nodiscard]] std::string describe(const CudaNeeds& needs);

}  // namespace muster
