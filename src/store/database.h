#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "store/progress.h"

// What the store needs of SQLite and PostgreSQL alike. Statements are in the SQL that both understand, with `?` or `?N`
// for their values.
namespace muster::store {

// NULL, an integer or bytes.
using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view>;

enum class Dialect : bool { kSqlite, kPostgresql };

class Row {
 public:
  virtual ~Row() = default;
  [[nodiscard]] virtual std::int64_t integer(int column) const = 0;  // NULL reads as 0.
  [[nodiscard]] virtual std::string_view bytes(int column) const = 0;
  [[nodiscard]] virtual Value value(int column) const = 0;
};

class Database {
 public:
  // Returns whether to go on to the next row. It may run other statements.
  using RowHandler = std::function<Result<bool>(const Row&)>;
  using Chore = std::move_only_function<void(Database&)>;
  using Key = std::array<Value, 2>;

  virtual ~Database() = default;

  [[nodiscard]] virtual Dialect dialect() const = 0;

  // One statement, which is prepared once. However many rows it gives, few are in memory at a time. Within a
  // transaction, one with no handler may be put off, and its failure is then that of a later call.
  [[nodiscard]] virtual Result<> run_with(std::string_view sql, std::span<const Value> values,
                                          const RowHandler& on_row) = 0;
  [[nodiscard]] Result<> run(std::string_view sql, std::initializer_list<Value> values = {},
                             const RowHandler& on_row = {}) {
    return run_with(sql, values, on_row);
  }

  // A query of few rows, once for each key.
  [[nodiscard]] virtual Result<> run_each(std::string_view sql, std::span<const Key> keys, const RowHandler& on_row);

  // The first column of the first row; 0 if there is none.
  [[nodiscard]] Result<std::int64_t> integer(std::string_view sql, std::initializer_list<Value> values = {});

  // Any number of statements, not kept.
  [[nodiscard]] virtual Result<> run_script(const std::string& sql) = 0;

  // All of `work` or none. After a try that left nothing, it may be called again.
  [[nodiscard]] virtual Result<> transaction(const std::function<Result<>()>& work) = 0;

  // Waits until a transaction whose outcome was left unknown has ended, one way or the other.
  [[nodiscard]] virtual Result<> settle() { return {}; }

  // See Store's.
  virtual void allow_lag() {}
  [[nodiscard]] virtual bool start_transaction(const std::function<Result<>()>& /*work*/) { return false; }
  [[nodiscard]] virtual bool is_flushing() const { return false; }
  [[nodiscard]] virtual bool finish_transaction() { return false; }
  [[nodiscard]] virtual std::unique_ptr<Database> lagging_view() const { return nullptr; }
  [[nodiscard]] virtual Progress progress() const { return {}; }
  virtual void hurry() {}

  // Gives the thread that lags a chore, which need not see the latest commits. False if there is no such thread.
  [[nodiscard]] virtual bool do_meanwhile(Chore&& /*chore*/) { return false; }
};

}  // namespace muster::store
