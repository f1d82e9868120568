#include "store/postgres/connection.h"

#include <poll.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include <fmt/core.h>

#include "base/text.h"
#include "store/postgres/library.h"

namespace muster::store::postgres {
namespace {

constexpr Oid kAnyType = 0;
constexpr Oid kBytesType = 17;
constexpr Oid kIntegerType = 20;
constexpr int kBinary = 1;
constexpr int kOldestServer = 14'00'00;
constexpr std::size_t kBatchStatements = 2048;
constexpr std::size_t kBatchBytes = 4 << 20;

// Only after Connection::open() has found it.
const Library& pq() { return *Library::load(); }

std::string first_line(const char* message) { return printable(trim(cut(message, '\n').first)); }

std::unexpected<Error> away(const std::string& why) {
  return fail(Errc::kUnreachable, "the database is away: " + why,
              "running jobs go on, and service resumes once the database is back");
}

// "?" and "?2" become "$1" and "$2".
std::string with_dollars(std::string_view sql) {
  std::string text;
  int unnumbered = 0;
  for (std::size_t at = 0; at < sql.size(); ++at) {
    text += sql[at] == '?' ? '$' : sql[at];
    if (sql[at] == '?' && (at + 1 == sql.size() || !is_digit(sql[at + 1]))) text += std::to_string(++unnumbered);
  }
  return text;
}

Oid type_of(const Value& value) {
  if (std::holds_alternative<std::nullptr_t>(value)) return kAnyType;
  return std::holds_alternative<std::int64_t>(value) ? kIntegerType : kBytesType;
}

class ResultRow final : public Row {
 public:
  ResultRow(const PGresult* result, int row) : result_(result), row_(row) {}

  // Of any width, with the highest byte first.
  std::int64_t integer(int column) const override {
    const std::string_view digits = bytes(column);
    std::uint64_t number = !digits.empty() && (digits.front() & 0x80) != 0 ? ~std::uint64_t{0} : 0;
    for (const char digit : digits) number = number << 8 | static_cast<unsigned char>(digit);
    return static_cast<std::int64_t>(number);
  }

  std::string_view bytes(int column) const override {
    return {pq().data(result_, row_, column), static_cast<std::size_t>(pq().length(result_, row_, column))};
  }

  Value value(int column) const override {
    if (pq().is_null(result_, row_, column) != 0) return nullptr;
    return pq().column_type(result_, column) == kIntegerType ? Value(integer(column)) : bytes(column);
  }

 private:
  const PGresult* result_;
  int row_;
};

// Lost or shutting down; a replica now; idle or waiting for a lock too long; out of connections.
bool may_pass(std::string_view state) {
  return state.starts_with("08") || state.starts_with("57") || state == "25006" || state == "25P03" ||
         state == "55P03" || state == "53300";
}

std::unexpected<Error> refusal_by_server(std::string_view state, const PGresult* result) {
  const char* message = pq().error_field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (state == kDeposedState) {
    return fail(Errc::kDenied, "another controller has taken over the cluster", "try again, to reach that one");
  }
  // Anything worse than an error ends the server's process, and may do so after the commit.
  const char* severity = pq().error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
  if (may_pass(state) || severity == nullptr || std::string_view(severity) != "ERROR") return away(first_line(message));
  const char* remedy = "see PostgreSQL's log";
  if (state == "53100") remedy = "free some space on the database's disk";
  if (state == "42501") remedy = "give every controller the same role, and make that the database's owner";
  return fail(Errc::kSystem, "the database failed: " + first_line(message), remedy);
}

// What comes before `dbname` is a default, which the target may override.
constexpr auto kConnectKeys = std::to_array<const char*>(
    {"connect_timeout", "target_session_attrs", "keepalives_idle", "keepalives_interval", "dbname", nullptr});

auto connect_values(const std::string& target) {
  return std::to_array<const char*>({"3", "read-write", "10", "5", target.c_str(), nullptr});
}

// As between the loss of a primary and the promotion of another.
bool reaches_only_replicas(const std::string& target) {
  const auto reaches = [&](const char* kind) {
    constexpr auto kKeys = std::to_array<const char*>({"connect_timeout", "dbname", "target_session_attrs", nullptr});
    const auto values = std::to_array<const char*>({"3", target.c_str(), kind, nullptr});
    const std::unique_ptr<PGconn, void (*)(PGconn*)> trial(pq().connect(kKeys.data(), values.data(), 1), pq().close);
    return pq().status(trial.get()) == CONNECTION_OK;
  };
  return reaches("read-only") && !reaches("read-write");
}

}  // namespace

Rows::Rows(pg_result* result) : result_(result, pq().free_result) {}
int Rows::count() const { return pq().row_count(result_.get()); }
std::size_t Rows::bytes() const { return pq().result_bytes(result_.get()); }

Result<bool> Rows::hand_to(const Database::RowHandler& on_row) const {
  for (int row = 0, rows = count(); row < rows; ++row) {
    MUSTER_ASSIGN(const bool go_on, on_row(ResultRow(result_.get(), row)));
    if (!go_on) return false;
  }
  return true;
}

Connection::Connection(pg_conn* handle) : handle_(handle, pq().close) {}

Result<Connection> Connection::open(const std::string& target) {
  if (!Library::load()) return std::unexpected(Library::load().error());
  const auto values = connect_values(target);
  const auto started = std::chrono::steady_clock::now();
  Connection connection(pq().connect(kConnectKeys.data(), values.data(), 1));
  const auto has_failed = [&] { return pq().status(connection.handle_.get()) != CONNECTION_OK; };
  const auto message = [&] { return first_line(pq().last_error(connection.handle_.get())); };
  if (has_failed()) {
    // libpq gives no code for a failure to connect. A server that is up and refuses twice will refuse again.
    const bool timed_out = std::chrono::steady_clock::now() - started > Seconds{2};
    const PGPing ping = timed_out ? PQPING_NO_RESPONSE : pq().ping(kConnectKeys.data(), values.data(), 1);
    if (ping == PQPING_REJECT || ping == PQPING_NO_RESPONSE) return away(message());
    if (reaches_only_replicas(target)) return away("none of its servers takes writes");
    connection.handle_.reset(pq().connect(kConnectKeys.data(), values.data(), 1));
    if (has_failed()) {
      return fail(Errc::kBadValue, "cannot connect to the database: " + message(),
                  "check [store] in muster.toml, and that `psql` connects with the same string as this user");
    }
  }
  PGconn* handle = connection.handle_.get();
  if (const int version = pq().server_version(handle); version < kOldestServer) {
    return fail(Errc::kWrongState, fmt::format("the database is PostgreSQL {}", version / 10'000), "use 14 or later");
  }
  pq().set_notice_handler(handle, [](void*, const char*) {}, nullptr);
  if (pq().set_nonblocking(handle, 1) != 0 || pq().enter_pipeline(handle) != 1) return connection.lost();
  return connection;
}

Result<const char*> Connection::prepare(std::string_view sql, std::span<const Value> values) {
  if (const auto known = statement_names_.find(sql); known != statement_names_.end()) return known->second.c_str();
  // What a FETCH gives changes with its cursor, so it is not kept.
  const char* name =
      sql.starts_with("FETCH")
          ? ""
          : statement_names_.emplace(sql, fmt::format("s{}", statement_names_.size())).first->second.c_str();
  std::vector<Oid> types(values.size());
  std::ranges::transform(values, types.begin(), type_of);
  const int count = static_cast<int>(types.size());
  if (pq().send_prepare(handle_.get(), name, with_dollars(sql).c_str(), count, types.data()) != 1) return lost();
  batch_.push_back(Answer::kIgnored);
  return name;
}

Result<> Connection::send(std::string_view sql, std::span<const Value> values, Answer answer) {
  MUSTER_ASSIGN(const char* name, prepare(sql, values));
  std::vector<std::int64_t> numbers(values.size());
  std::vector<const char*> data(values.size());
  std::vector<int> lengths(values.size());
  const std::vector<int> formats(values.size(), kBinary);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (const auto* number = std::get_if<std::int64_t>(&values[i])) {
      numbers[i] = std::endian::native == std::endian::big ? *number : std::byteswap(*number);
      data[i] = reinterpret_cast<const char*>(&numbers[i]);
      lengths[i] = sizeof *number;
    } else if (const auto* bytes = std::get_if<std::string_view>(&values[i])) {
      data[i] = bytes->empty() ? "" : bytes->data();  // Null would send NULL.
      lengths[i] = static_cast<int>(bytes->size());
    }
    batch_bytes_ += lengths[i];
  }
  const int count = static_cast<int>(values.size());
  if (pq().send_prepared(handle_.get(), name, count, data.data(), lengths.data(), formats.data(), kBinary) != 1) {
    return lost();
  }
  batch_.push_back(answer);
  return {};
}

bool Connection::is_batch_full() const { return batch_.size() >= kBatchStatements || batch_bytes_ >= kBatchBytes; }

Result<std::vector<Rows>> Connection::finish(Milliseconds patience) {
  if (pq().send_sync(handle_.get()) != 1) return lost();
  std::vector<Rows> wanted;
  for (std::size_t done = 0;;) {
    MUSTER_TRY(await_result(patience));
    PGresult* result = pq().next_result(handle_.get());
    if (result == nullptr) {  // This parts the statements' results.
      if (pq().status(handle_.get()) != CONNECTION_OK) return lost();
      continue;
    }
    Rows rows(result);
    const ExecStatusType status = pq().result_status(result);
    if (status == PGRES_PIPELINE_SYNC) break;
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      const char* state = pq().error_field(result, PG_DIAG_SQLSTATE);
      return state == nullptr ? lost() : refusal_by_server(state, result);
    }
    if (batch_.at(done++) == Answer::kWanted) wanted.push_back(std::move(rows));
  }
  batch_.clear();
  batch_bytes_ = 0;
  return wanted;
}

Result<> Connection::await_result(Milliseconds patience) {
  while (pq().is_busy(handle_.get()) != 0) {
    const int unsent = pq().flush(handle_.get());
    if (unsent < 0) return lost();
    if (pq().is_busy(handle_.get()) == 0) break;  // Flushing reads as well.
    pollfd socket{.fd = pq().socket(handle_.get()), .events = static_cast<short>(POLLIN | (unsent > 0 ? POLLOUT : 0))};
    const int ready = ::poll(&socket, 1, static_cast<int>(patience.count()));
    if (ready < 0 && errno != EINTR) return fail_errno("cannot wait for the database");
    if (ready == 0) {
      const auto seconds = std::chrono::ceil<Seconds>(patience).count();
      return away(fmt::format("it has not answered for {} s", seconds));
    }
    if (pq().consume_input(handle_.get()) != 1) return lost();
  }
  return {};
}

bool Connection::is_closed() const {
  pollfd socket{.fd = pq().socket(handle_.get()), .events = POLLRDHUP};
  return ::poll(&socket, 1, 0) > 0;
}

std::unexpected<Error> Connection::lost() const { return away(first_line(pq().last_error(handle_.get()))); }

}  // namespace muster::store::postgres
