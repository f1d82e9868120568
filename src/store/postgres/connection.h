#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "store/database.h"

struct pg_conn;
struct pg_result;

namespace muster::store::postgres {

// The SQLSTATE with which the database refuses a deposed leader.
inline constexpr std::string_view kDeposedState = "MU001";

// The rows that one statement gave.
class Rows {
 public:
  explicit Rows(pg_result* result);
  [[nodiscard]] int count() const;
  [[nodiscard]] std::size_t bytes() const;

  // Returns whether the handler wants more.
  [[nodiscard]] Result<bool> hand_to(const Database::RowHandler& on_row) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// One connection, over which statements go in batches of one round trip each. After any error it is of no more use.
// Errc::kUnreachable stands for what may pass by itself.
class Connection {
 public:
  enum class Answer : bool { kIgnored, kWanted };

  // `target` is a connection string or URI.
  [[nodiscard]] static Result<Connection> open(const std::string& target);

  // Adds a statement to the batch.
  [[nodiscard]] Result<> send(std::string_view sql, std::span<const Value> values = {},
                              Answer answer = Answer::kIgnored);
  [[nodiscard]] bool is_batch_full() const;

  // Ends the batch and gives the wanted answers. Gives up once nothing has moved for as long as `patience`.
  [[nodiscard]] Result<std::vector<Rows>> finish(Milliseconds patience);

  // Between batches: whether the server has hung up.
  [[nodiscard]] bool is_closed() const;

 private:
  explicit Connection(pg_conn* handle);
  [[nodiscard]] Result<const char*> prepare(std::string_view sql, std::span<const Value> values);
  [[nodiscard]] Result<> await_result(Milliseconds patience);
  [[nodiscard]] std::unexpected<Error> lost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::map<std::string, std::string, std::less<>> statement_names_;
  std::vector<Answer> batch_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace muster::store::postgres
