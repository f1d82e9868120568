#pragma once

#include <string>
#include <vector>

#include "model/job_environment.h"

namespace muster::pilots {

// Waits for it, and returns its output. If it fails, the cause is what it said, on one line.
[[nodiscard]] Result<std::string> run_site_command(std::vector<std::string> command, const Environment& environment);

}  // namespace muster::pilots
