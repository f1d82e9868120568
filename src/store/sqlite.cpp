#include "store/sqlite.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "store/log_buffer.h"

namespace muster::store {
namespace {

constexpr std::uint32_t kTransactionsBetweenLooks = 256;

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

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t integer(int column) const override { return sqlite3_column_int64(statement_, column); }

  std::string_view bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

  Value value(int column) const override {
    const int type = sqlite3_column_type(statement_, column);
    if (type == SQLITE_NULL) return nullptr;
    return type == SQLITE_INTEGER ? Value(integer(column)) : bytes(column);
  }

 private:
  sqlite3_stmt* statement_;
};

}  // namespace

void Sqlite::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Sqlite::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Sqlite> Sqlite::open(const std::string& path) {
  // Counting its memory takes a lock for each allocation. This fails, harmlessly, once SQLite is in use.
  [[maybe_unused]] static const int uncounted = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  Sqlite database;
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

void Sqlite::allow_checkpoints(Checkpointer::Limits limits) {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  checkpointer_.reset();
  checkpointer_ = std::make_unique<Checkpointer>(handle_.get(), path_, limits);
}

void Sqlite::expect_large_commits() {
  has_large_commits_ = true;
  transactions_ = 0;
}

// The cache is SQLite's usual one, or else enough for the pages that lead to the rows. A large commit that did not fit
// in it would be written twice.
void Sqlite::suit_size() {
  constexpr std::int64_t kUsualCache = 500;
  constexpr std::int64_t kLargestCache = 8192;
  const std::int64_t pages = integer("PRAGMA page_count").value_or(0);
  checkpointer_->note_store_size(pages);
  const std::int64_t cache =
      has_large_commits_ ? std::min(pages / 5, 3 * kLargestCache) : std::min(pages / 32, kLargestCache);
  if (cache > kUsualCache) (void)run_script(fmt::format("PRAGMA cache_size = {}", cache));
}

Result<sqlite3_stmt*> Sqlite::prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  std::string text(sql);
  if (sqlite3_prepare_v3(handle_.get(), text.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK)
    return last_error();
  statements_[std::move(text)].reset(statement);
  return statement;
}

Result<> Sqlite::run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) {
  MUSTER_ASSIGN(sqlite3_stmt* const prepared, prepare(sql));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(prepared, sqlite3_reset);
  int index = 0;
  for (const Value& value : values) {
    if (bind(statement.get(), ++index, value) != SQLITE_OK) return last_error();
  }
  while (true) {
    const int status = sqlite3_step(statement.get());
    if (status == SQLITE_DONE) return {};
    if (status != SQLITE_ROW) return last_error();
    if (!on_row) continue;
    MUSTER_ASSIGN(const bool go_on, on_row(SqliteRow(statement.get())));
    if (!go_on) return {};
  }
}

Result<> Sqlite::run_script(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return last_error();
  return {};
}

Result<> Sqlite::transaction(const std::function<Result<>()>& work) {
  if (checkpointer_ && transactions_++ % kTransactionsBetweenLooks == 0) suit_size();
  MUSTER_TRY(run("BEGIN IMMEDIATE"));
  Result<> outcome = work();
  if (outcome) outcome = commit();
  // Some failures, such as a full disk, have rolled back already.
  if (!outcome && sqlite3_get_autocommit(handle_.get()) == 0) (void)run("ROLLBACK");
  if (!outcome && checkpointer_) checkpointer_->catch_up();
  return outcome;
}

Result<> Sqlite::commit() {
  std::optional<LogBuffer> buffer;
  if (has_large_commits_ && LogBuffer::suits(handle_.get())) buffer.emplace(handle_.get());
  return run("COMMIT");
}

std::unexpected<Error> Sqlite::last_error() const {
  return fail(Errc::kSystem, fmt::format("the store {} failed: {}", in_quotes(path_), sqlite3_errmsg(handle_.get())),
              remedy_for(sqlite3_errcode(handle_.get())));
}

}  // namespace muster::store
