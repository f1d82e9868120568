#pragma once

#include "base/result.h"
#include "modules/environment.h"
#include "solver/rules.h"

namespace muster::modules {

// The rules that Muster ships, those of /etc/muster/module-rules.toml and those of the files in MUSTER_MODULE_RULES.
[[nodiscard]] Result<solver::Rules> read_rules(const Environment& environment);

}  // namespace muster::modules
