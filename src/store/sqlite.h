#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

// A thin layer over SQLite: errors as Results, and each statement prepared once.
namespace muster::store {

// NULL, an integer or a blob.
using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  // Returns whether to go on to the next row.
  using RowHandler = std::function<Result<bool>(const Row&)>;

  // Until allow_checkpoints() is called, closing it leaves the files as they were.
  [[nodiscard]] static Result<Database> open(const std::string& path);
  void allow_checkpoints();

  // One statement, which must be a string literal: its address is the key to the prepared form.
  [[nodiscard]] Result<> run(const char* sql, std::initializer_list<Value> values = {}, const RowHandler& on_row = {});

  // The first column of the first row; 0 if there is none.
  [[nodiscard]] Result<std::int64_t> integer(const char* sql, std::initializer_list<Value> values = {});

  // Any number of statements, not kept.
  [[nodiscard]] Result<> run_script(const std::string& sql);

  // All of `work` or none.
  [[nodiscard]] Result<> transaction(const std::function<Result<>()>& work);

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  [[nodiscard]] std::unexpected<Error> last_error() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace muster::store
