#include "store/postgres/session.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/system.h"

namespace muster::store::postgres {
namespace {

using Answer = Connection::Answer;
using SteadyClock = std::chrono::steady_clock;

constexpr int kFewRows = 64;
constexpr int kMostRowsFetched = 4096;
constexpr std::size_t kFetchBytes = 2 << 20;

// Whatever the server's defaults are, commits are durable and our own limits on time are the only ones. Every query is
// written for an index, and keeps the plan that it got when the tables were small, so the planner is given no choice.
constexpr std::string_view kSessionSettings = R"sql(
SELECT count(set_config(name, value, false)) FROM (VALUES
  ('application_name', convert_from(?, 'UTF8')),
  ('search_path', 'muster'),
  ('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END),
  ('default_transaction_isolation', 'read committed'),
  ('statement_timeout', '0'), ('lock_timeout', '0'),
  ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
  ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),
  ('plan_cache_mode', 'force_generic_plan'), ('jit', 'off'), ('max_parallel_workers_per_gather', '0'),
  ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'),
  ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'), ('enable_sort', 'off')
) AS settings (name, value))sql";

// The server may not have noticed that we left. What that connection was doing must be over before this one begins.
constexpr std::string_view kEndEarlierConnections = R"sql(
SELECT count(pg_terminate_backend(pid, 2000)) FROM pg_stat_activity
WHERE application_name = current_setting('application_name') AND pid != pg_backend_pid())sql";
constexpr std::string_view kCountEarlierConnections = R"sql(
SELECT count(*) FROM pg_stat_activity
WHERE application_name = current_setting('application_name') AND pid != pg_backend_pid())sql";

}  // namespace

Session::Session(Settings settings)
    : settings_(std::move(settings)), name_(fmt::format("{} {:016x}", settings_.purpose, random_bits())) {}

Result<> Session::run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) {
  if (!on_row && in_transaction_) {
    MUSTER_TRY(send(sql, values));
    if (connection_->is_batch_full()) MUSTER_TRY(finish());
    return {};
  }
  // Most queries have few rows, and take one round trip. Only the others pay for a cursor.
  const bool is_query = on_row && sql.starts_with("SELECT");
  MUSTER_TRY(ensure_connected());
  MUSTER_ASSIGN(const Rows rows, is_query
                                     ? ask(fmt::format("SELECT * FROM ({}) AS query LIMIT {}", sql, kFewRows), values)
                                     : ask(sql, values));
  if (is_query && rows.count() == kFewRows) {
    const auto read = [&] { return read_by_cursor(sql, values, on_row); };
    return in_transaction_ ? read() : Session::transaction(read);
  }
  if (on_row) MUSTER_TRY(rows.hand_to(on_row));
  return {};
}

Result<> Session::read_by_cursor(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) {
  const int cursor = open_cursors_;
  MUSTER_TRY(send(fmt::format("DECLARE c{} NO SCROLL CURSOR FOR {}", cursor, sql), values));
  for (int wanted = kFewRows;;) {
    MUSTER_ASSIGN(const Rows rows, ask(fmt::format("FETCH {} FROM c{}", wanted, cursor)));
    ++open_cursors_;
    const Result<bool> go_on = rows.hand_to(on_row);
    --open_cursors_;
    MUSTER_TRY(go_on);
    if (!*go_on || rows.count() < wanted) return send(fmt::format("CLOSE c{}", cursor));
    wanted = std::clamp(rows.bytes() < kFetchBytes ? wanted * 2 : wanted / 2, 1, kMostRowsFetched);
  }
}

Result<> Session::run_each(std::string_view sql, std::span<const Key> keys, const RowHandler& on_row) {
  while (!keys.empty()) {
    MUSTER_TRY(ensure_connected());
    do {
      MUSTER_TRY(send(sql, keys.front(), Answer::kWanted));
      keys = keys.subspan(1);
    } while (!keys.empty() && !connection_->is_batch_full());
    MUSTER_ASSIGN(const std::vector<Rows> answers, finish());
    for (const Rows& rows : answers) MUSTER_TRY(rows.hand_to(on_row));
  }
  return {};
}

// A batch takes only single statements, which this is.
Result<> Session::run_script(const std::string& sql) { return run(fmt::format("DO $all$ BEGIN {} END $all$", sql)); }

Result<> Session::transaction(const std::function<Result<>()>& work) {
  commit_sent_ = false;
  MUSTER_TRY(ensure_connected());
  MUSTER_TRY(send("BEGIN"));
  in_transaction_ = true;
  Result<> outcome = work();
  in_transaction_ = false;
  if (!outcome) {
    if (connection_ && send("ROLLBACK")) (void)finish();
    return outcome;
  }
  commit_sent_ = true;
  MUSTER_TRY(send("COMMIT"));
  MUSTER_TRY(finish());
  return {};
}

Result<> Session::ensure_connected() {
  if (in_transaction_ || (connection_ && !connection_->is_closed())) return {};
  const SteadyClock::time_point started = SteadyClock::now();
  if (started < rest_until_) return std::unexpected(failure_);
  Result<> connected = connect();
  if (connected) return {};
  if (was_connected_) connected.error().code = Errc::kUnreachable;  // The settings were right then.
  return disconnect(std::move(connected).error(), started);
}

Result<> Session::connect() {
  connection_.reset();
  MUSTER_ASSIGN(connection_, Connection::open(settings_.target));
  MUSTER_TRY(ask(kSessionSettings, std::array<Value, 1>{name_}));
  if (!std::exchange(was_connected_, true)) return {};
  MUSTER_TRY(ask(kEndEarlierConnections));
  MUSTER_ASSIGN(const Rows left, ask(kCountEarlierConnections));
  MUSTER_ASSIGN(const bool none, left.hand_to([](const Row& row) -> Result<bool> { return row.integer(0) == 0; }));
  if (none) return {};
  return fail(Errc::kUnreachable, "the database is away: it is stuck in an earlier statement", "check its disk");
}

Result<> Session::send(std::string_view sql, std::span<const Value> values, Answer answer) {
  if (!connection_) return std::unexpected(failure_);
  Result<> sent = connection_->send(sql, values, answer);
  if (!sent) return disconnect(std::move(sent).error(), SteadyClock::now());
  return {};
}

Result<std::vector<Rows>> Session::finish() {
  const SteadyClock::time_point started = SteadyClock::now();
  Result<std::vector<Rows>> answers = connection_->finish(settings_.patience);
  if (!answers) return disconnect(std::move(answers).error(), started);
  return answers;
}

Result<Rows> Session::ask(std::string_view sql, std::span<const Value> values) {
  MUSTER_TRY(send(sql, values, Answer::kWanted));
  MUSTER_ASSIGN(std::vector<Rows> answers, finish());
  return std::move(answers.front());
}

std::unexpected<Error> Session::disconnect(Error error, SteadyClock::time_point waiting_since) {
  connection_.reset();
  const SteadyClock::duration waited = SteadyClock::now() - waiting_since;
  if (settings_.rests && error.code == Errc::kUnreachable && waited > Seconds{2}) {
    rest_until_ = SteadyClock::now() + std::min<SteadyClock::duration>(waited, Seconds{5});
  }
  failure_ = std::move(error);
  return std::unexpected(failure_);
}

}  // namespace muster::store::postgres
