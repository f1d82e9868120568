#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/database.h"

// A store on PostgreSQL is the schema `muster`: the tables of store/schema.h, and two of one row each, `head` and
// `lease`.
namespace muster::store::postgres {

struct Head {
  std::size_t version{};  // How many of the migrations it has had.
  std::int64_t id{};      // Chosen at random.
  std::string cluster;
  std::int64_t epoch{};       // Zero until a controller has led.
  std::int64_t last_write{};  // Differs after each.
  std::string moved_to;       // Where the cluster is now, if this is only what it left behind.
};

// None if the database has no store. Refuses one of a newer release, and a schema that is another program's.
[[nodiscard]] Result<std::optional<Head>> read_head(Database& database);

// Refuses a store that its cluster has left.
[[nodiscard]] Result<> check_not_moved(const Head& head);

// The functions below are for use within a transaction.

// Keeps others from creating or replacing the store, or from taking its lease.
[[nodiscard]] Result<> lock_store(Database& database);

// Makes a store of version 0.
[[nodiscard]] Result<> create_store(Database& database, std::int64_t id, std::string_view cluster);

[[nodiscard]] Result<> upgrade(Database& database, std::size_t from, std::span<const std::string_view> scripts);

// What in the server's settings could lose a commit.
[[nodiscard]] Result<std::vector<std::string>> durability_warnings(Database& database);

}  // namespace muster::store::postgres
