#pragma once

#include <string>

#include "cluster/core.h"

namespace muster::controller {

// Logs what an admin should know of a host's report. Call it before the core has heard the report.
void log_report(const cluster::Core& core, const std::string& host, const Report& report);

}  // namespace muster::controller
