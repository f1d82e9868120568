#pragma once

#include <optional>

#include "store/postgres/connection.h"

namespace muster::store::postgres {

// A database on PostgreSQL. It connects when it is first used, and again whenever it has to.
class Session : public Database {
 public:
  struct Settings {
    std::string target;
    std::string purpose;      // Shown in pg_stat_activity.
    Milliseconds patience{};  // With a server that does nothing.
    bool rests{};             // After waiting in vain it fails at once for as long, so that its caller gets work done.
  };

  explicit Session(Settings settings);
  void set_patience(Milliseconds patience) { settings_.patience = patience; }

  Dialect dialect() const override { return Dialect::kPostgresql; }
  Result<> run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) override;
  Result<> run_each(std::string_view sql, std::span<const Key> keys, const RowHandler& on_row) override;
  Result<> run_script(const std::string& sql) override;

  // If it gives Errc::kUnreachable, see may_have_committed().
  Result<> transaction(const std::function<Result<>()>& work) override;

 protected:
  // Whether the last transaction got as far as asking for its commit.
  [[nodiscard]] bool may_have_committed() const { return commit_sent_; }

 private:
  [[nodiscard]] Result<> ensure_connected();
  [[nodiscard]] Result<> connect();
  [[nodiscard]] Result<> send(std::string_view sql, std::span<const Value> values = {},
                              Connection::Answer answer = Connection::Answer::kIgnored);
  [[nodiscard]] Result<std::vector<Rows>> finish();
  [[nodiscard]] Result<Rows> ask(std::string_view sql, std::span<const Value> values = {});
  [[nodiscard]] Result<> read_by_cursor(std::string_view sql, std::span<const Value> values, const RowHandler& on_row);
  [[nodiscard]] std::unexpected<Error> disconnect(Error error, std::chrono::steady_clock::time_point waiting_since);

  Settings settings_;
  std::string name_;  // Unlike any other session's.
  std::optional<Connection> connection_;
  Error failure_;  // Why there is none.
  std::chrono::steady_clock::time_point rest_until_;
  bool was_connected_ = false;
  bool in_transaction_ = false;
  bool commit_sent_ = false;
  int open_cursors_ = 0;
};

}  // namespace muster::store::postgres
