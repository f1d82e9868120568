#pragma once

#include <cstdint>

#include "store/sqlite.h"

// Between two stores of one version. The tables are those that the file has, so that no migration's is left out.
namespace muster::store {

// Each replaces all rows at its destination, and is for use within a transaction there.
[[nodiscard]] Result<> copy_to_server(Sqlite& file, Database& server);
[[nodiscard]] Result<> copy_to_file(Database& server, Sqlite& file);

// Checks that both have the same rows, byte for byte, and returns how many.
[[nodiscard]] Result<std::uint64_t> verify_copy(Sqlite& file, Database& server);

}  // namespace muster::store
