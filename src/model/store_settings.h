#pragma once

#include <string>

#include "model/config_entry.h"

namespace muster {

// The [store] table: libpq's connection string or URI, or nothing for SQLite.
[[nodiscard]] Result<std::string> read_store_settings(const ConfigEntry& table);

}  // namespace muster
