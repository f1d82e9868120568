#pragma once

#include <cstdint>
#include <string>

namespace muster::store {

// The files that SQLite keeps beside a database.
void remove_logs_of(const std::string& file);
void remove_with_logs(const std::string& file);

// On its disk; 0 if that cannot be told.
[[nodiscard]] std::uint64_t free_bytes_at(const std::string& file);

}  // namespace muster::store
