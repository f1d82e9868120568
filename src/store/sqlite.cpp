#include "store/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace muster::store {
namespace {

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  return std::visit(Overloaded{[&](std::nullptr_t) { return sqlite3_bind_null(statement, index); },
                               [&](std::int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                               [&](std::string_view bytes) {
                                 const char* data = bytes.empty() ? "" : bytes.data();  // Null would bind NULL.
                                 return sqlite3_bind_blob64(statement, index, data, bytes.size(), SQLITE_STATIC);
                               }},
                    value);
}

const char* remedy_for(int code) {
  switch (code) {
    case SQLITE_FULL:
    case SQLITE_IOERR: return "check that its disk works and has free space";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: return "put a backup back with `muster restore`, or move it aside to start with an empty one";
    case SQLITE_BUSY: return "close the other program that has it open";
    default: return "check that the file and its folder belong to the user who runs the controller";
  }
}

}  // namespace

std::int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& path) {
  Database database;
  database.path_ = path;
  sqlite3* handle = nullptr;
  constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  const int status = sqlite3_open_v2(path.c_str(), &handle, kFlags, nullptr);
  database.handle_.reset(handle);
  if (status != SQLITE_OK) return database.last_error();
  // With no log to fold in, closing only removes the empty one that reading creates.
  if (path_exists(path + "-wal")) sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(handle, 1000);
  return database;
}

void Database::allow_checkpoints() { sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr); }

Result<> Database::run(const char* sql, std::initializer_list<Value> values, const RowHandler& on_row) {
  auto& prepared = statements_[sql];
  if (!prepared) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
      return last_error();
    }
    prepared.reset(statement);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(prepared.get(), sqlite3_reset);
  int index = 0;
  for (const Value& value : values) {
    if (bind(statement.get(), ++index, value) != SQLITE_OK) return last_error();
  }
  while (true) {
    const int status = sqlite3_step(statement.get());
    if (status == SQLITE_DONE) return {};
    if (status != SQLITE_ROW) return last_error();
    if (!on_row) continue;
    MUSTER_ASSIGN(const bool go_on, on_row(Row(statement.get())));
    if (!go_on) return {};
  }
}

Result<std::int64_t> Database::integer(const char* sql, std::initializer_list<Value> values) {
  std::int64_t first = 0;
  MUSTER_TRY(run(sql, values, [&](const Row& row) -> Result<bool> {
    first = row.integer(0);
    return false;
  }));
  return first;
}

Result<> Database::run_script(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return last_error();
  return {};
}

Result<> Database::transaction(const std::function<Result<>()>& work) {
  MUSTER_TRY(run("BEGIN IMMEDIATE"));
  Result<> outcome = work();
  if (outcome) outcome = run("COMMIT");
  // Some failures, such as a full disk, have rolled back already.
  if (!outcome && sqlite3_get_autocommit(handle_.get()) == 0) (void)run("ROLLBACK");
  return outcome;
}

std::unexpected<Error> Database::last_error() const {
  return fail(Errc::kSystem, fmt::format("the store {} failed: {}", in_quotes(path_), sqlite3_errmsg(handle_.get())),
              remedy_for(sqlite3_errcode(handle_.get())));
}

}  // namespace muster::store
