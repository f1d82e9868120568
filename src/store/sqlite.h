#pragma once

#include <map>
#include <memory>
#include <string>

#include "store/checkpointer.h"
#include "store/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace muster::store {

class Sqlite final : public Database {
 public:
  // Until allow_checkpoints() is called, closing it leaves the files as they were.
  [[nodiscard]] static Result<Sqlite> open(const std::string& path);
  void allow_checkpoints(Checkpointer::Limits limits = {});

  // For a store that migrate() has set up. They get a larger cache, and a LogBuffer.
  void expect_large_commits();

  [[nodiscard]] const std::string& path() const { return path_; }

  Dialect dialect() const override { return Dialect::kSqlite; }
  Result<> run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) override;
  Result<> run_script(const std::string& sql) override;
  Result<> transaction(const std::function<Result<>()>& work) override;

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  [[nodiscard]] Result<sqlite3_stmt*> prepare(std::string_view sql);
  void suit_size();
  [[nodiscard]] Result<> commit();
  [[nodiscard]] std::unexpected<Error> last_error() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
  std::unique_ptr<Checkpointer> checkpointer_;
  std::uint32_t transactions_ = 0;
  bool has_large_commits_ = false;
};

}  // namespace muster::store
