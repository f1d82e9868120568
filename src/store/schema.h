#pragma once

#include <span>
#include <string_view>

#include "store/sqlite.h"

namespace muster::store {

inline constexpr std::int64_t kApplicationId = 0x4d555354;  // "MUST"
inline constexpr std::int64_t kArchiveId = 0x4d55424b;      // "MUBK": see store/archive.h.

// Script N takes a store from version N to N + 1. Once released, a script never changes: add another.
// PostgreSQL runs the same scripts, with the few words changed that postgres/schema.cpp lists.
[[nodiscard]] std::span<const std::string_view> migrations();

[[nodiscard]] std::unexpected<Error> from_newer_release(std::int64_t version, std::size_t known);

// The version that the database has reached. Refuses one that is newer than `known`, or is not Muster's.
[[nodiscard]] Result<std::size_t> version_of(Sqlite& database, std::size_t known);

// Sets the database up for a controller, and runs the scripts that it has not had. Writes nothing to one that
// version_of() refuses.
[[nodiscard]] Result<> migrate(Sqlite& database, std::span<const std::string_view> scripts);

// Each in a transaction with its version number.
[[nodiscard]] Result<> run_migrations(Sqlite& database, std::size_t from, std::span<const std::string_view> scripts);

}  // namespace muster::store
