#include "store/copy.h"

#include <vector>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::store {
namespace {

struct Table {
  std::string name;
  std::vector<std::string> columns;
};

Result<std::vector<Table>> tables_of(Sqlite& file) {
  std::vector<Table> tables;
  MUSTER_TRY(file.run(R"(SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
                         WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid)",
                      {}, [&](const Row& row) -> Result<bool> {
                        if (tables.empty() || tables.back().name != row.bytes(0))
                          tables.push_back({.name = std::string(row.bytes(0))});
                        tables.back().columns.emplace_back(row.bytes(1));
                        return true;
                      }));
  return tables;
}

Result<> for_each_row(Database& database, const Table& table,
                      const std::function<Result<>(std::span<const Value>)>& take) {
  std::vector<Value> values(table.columns.size());
  const std::string query = fmt::format("SELECT {} FROM {}", join(table.columns, ", "), table.name);
  return database.run(query, {}, [&](const Row& row) -> Result<bool> {
    for (int column = 0; Value & value : values) value = row.value(column++);
    MUSTER_TRY(take(values));
    return true;
  });
}

Result<> copy_tables(const std::vector<Table>& tables, Database& from, Database& to) {
  for (const Table& table : tables) {
    const std::vector<std::string> blanks(table.columns.size(), "?");
    const std::string insert = fmt::format("INSERT INTO {} VALUES ({})", table.name, join(blanks, ", "));
    MUSTER_TRY(to.run("DELETE FROM " + table.name));
    MUSTER_TRY(for_each_row(from, table, [&](std::span<const Value> row) { return to.run_with(insert, row, {}); }));
  }
  return {};
}

// Rows differ from each other by their keys. So if each of the server's is in the file, and there are as many, the
// tables are the same.
Result<std::uint64_t> verify_table(const Table& table, Sqlite& file, Database& server) {
  const std::string look_up =
      fmt::format("SELECT 1 FROM {} WHERE {} IS ?", table.name, join(table.columns, " IS ? AND "));
  std::int64_t on_server = 0;
  std::int64_t in_both = 0;
  const Database::RowHandler count_match = [&](const Row&) -> Result<bool> {
    ++in_both;
    return false;
  };
  MUSTER_TRY(for_each_row(server, table, [&](std::span<const Value> row) {
    ++on_server;
    return file.run_with(look_up, row, count_match);
  }));
  MUSTER_ASSIGN(const std::int64_t in_file, file.integer("SELECT count(*) FROM " + table.name));
  if (in_both == on_server && in_both == in_file) return in_both;
  return fail(Errc::kSystem,
              fmt::format("the copy of the table {} differs: SQLite has {} rows, PostgreSQL {}, and {} are the same",
                          table.name, in_file, on_server, in_both),
              "the original is as it was; check both disks, and try again");
}

}  // namespace

Result<> copy_to_server(Sqlite& file, Database& server) {
  MUSTER_ASSIGN(const std::vector<Table> tables, tables_of(file));
  return copy_tables(tables, file, server);
}

Result<> copy_to_file(Database& server, Sqlite& file) {
  MUSTER_ASSIGN(const std::vector<Table> tables, tables_of(file));
  return copy_tables(tables, server, file);
}

Result<std::uint64_t> verify_copy(Sqlite& file, Database& server) {
  MUSTER_ASSIGN(const std::vector<Table> tables, tables_of(file));
  std::uint64_t rows = 0;
  MUSTER_TRY(file.transaction([&]() -> Result<> {  // Or each look-up would lock the file anew.
    for (const Table& table : tables) {
      MUSTER_ASSIGN(const std::uint64_t same, verify_table(table, file, server));
      rows += same;
    }
    return {};
  }));
  return rows;
}

}  // namespace muster::store
