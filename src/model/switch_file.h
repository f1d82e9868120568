#pragma once

#include "model/config.h"
#include "model/config_entry.h"

namespace muster {

// Reads [[switches]] into the policy. The hosts must have been read.
[[nodiscard]] Result<> read_switches(std::span<const ConfigEntry> tables, Config& config);

}  // namespace muster
