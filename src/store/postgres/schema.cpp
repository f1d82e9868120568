#include "store/postgres/schema.h"

#include <fmt/core.h>

#include "base/text.h"
#include "store/postgres/connection.h"
#include "store/schema.h"

namespace muster::store::postgres {
namespace {

// Every release reads `head` to learn the version, so its columns stay. Writes lock it, and renewals lock `lease`, so
// that a long commit does not cost a leader its lease.
constexpr std::string_view kOwnTables = R"sql(
CREATE TABLE head (
  version bigint NOT NULL,
  id bigint NOT NULL,
  cluster bytea NOT NULL,
  epoch bigint NOT NULL DEFAULT 0,
  last_write bigint NOT NULL DEFAULT 0,
  moved_to bytea
);

CREATE TABLE lease (
  epoch bigint NOT NULL,
  holder bytea,     -- NULL once it is given up.
  backend integer,  -- The server's process for the holder's connection.
  renewed timestamptz,
  term interval
);
INSERT INTO lease VALUES (0);

CREATE FUNCTION begin_write(leader bigint, mark bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  UPDATE head SET last_write = coalesce(mark, last_write) WHERE epoch = leader RETURNING last_write INTO mark;
  IF NOT FOUND THEN
    RAISE 'the leader of epoch % is deposed', leader USING ERRCODE = '{}';
  END IF;
  RETURN mark;
END $$;
)sql";

// Part of the format: stores exist that were made by these.
constexpr auto kOwnWords = std::to_array<std::pair<std::string_view, std::string_view>>({{" INTEGER", " bigint"},
                                                                                         {" BLOB", " bytea"},
                                                                                         {" AUTOINCREMENT", ""},
                                                                                         {" WITHOUT ROWID", ""},
                                                                                         {"/* SQLite alone */", "--"}});

std::string in_own_words(std::string_view script) {
  std::string text(script);
  for (const auto& [sqlite, own] : kOwnWords) {
    for (std::size_t at = 0; (at = text.find(sqlite, at)) != std::string::npos;) text.replace(at, sqlite.size(), own);
  }
  return text;
}

}  // namespace

Result<std::optional<Head>> read_head(Database& database) {
  std::int64_t relations = 0;
  std::int64_t ours = 0;
  MUSTER_TRY(database.run(R"(SELECT count(*), count(*) FILTER (WHERE relname IN ('head', 'lease'))
                             FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'muster')",
                          {}, [&](const Row& row) -> Result<bool> {
                            relations = row.integer(0);
                            ours = row.integer(1);
                            return false;
                          }));
  if (relations == 0) return std::nullopt;
  std::optional<Head> head;
  const auto take = [&](const Row& row) -> Result<bool> {
    const std::size_t known = migrations().size();
    if (std::cmp_greater(row.integer(0), known)) return from_newer_release(row.integer(0), known);
    head = {.version = static_cast<std::size_t>(row.integer(0)),
            .id = row.integer(1),
            .cluster = std::string(row.bytes(2)),
            .epoch = row.integer(3),
            .last_write = row.integer(4),
            .moved_to = std::string(row.bytes(5))};
    return false;
  };
  if (ours == 2) {
    MUSTER_TRY(database.run("SELECT version, id, cluster, epoch, last_write, moved_to FROM head WHERE version >= 0", {},
                            take));
  }
  if (head) return head;
  return fail(Errc::kWrongState, "the database's schema `muster` is another program's",
              "it has not been touched; name another database in [store]");
}

Result<> check_not_moved(const Head& head) {
  if (head.moved_to.empty()) return {};
  return fail(Errc::kWrongState,
              fmt::format("the cluster has moved out of this database, to {}", printable(head.moved_to)),
              "run the controller there, and `muster store migrate` if it is to come back");
}

// The server ends the transaction of a client that is frozen while it holds this.
Result<> lock_store(Database& database) {
  MUSTER_TRY(database.run("SET LOCAL idle_in_transaction_session_timeout = '2s'"));
  MUSTER_TRY(database.run("SET LOCAL lock_timeout = '2s'"));
  return database.run("SELECT pg_advisory_xact_lock(?)", {kApplicationId});
}

Result<> create_store(Database& database, std::int64_t id, std::string_view cluster) {
  // An admin may have made the schema, for a role that may not.
  MUSTER_ASSIGN(const std::int64_t has_schema, database.integer("SELECT 1 FROM pg_namespace WHERE nspname = 'muster'"));
  if (has_schema == 0) MUSTER_TRY(database.run("CREATE SCHEMA muster"));
  MUSTER_TRY(database.run_script(fmt::format(kOwnTables, kDeposedState)));
  return database.run("INSERT INTO head VALUES (0, ?, ?)", {id, cluster});
}

Result<> upgrade(Database& database, std::size_t from, std::span<const std::string_view> scripts) {
  for (const std::string_view script : scripts.subspan(from)) MUSTER_TRY(database.run_script(in_own_words(script)));
  return database.run("UPDATE head SET version = ?", {static_cast<std::int64_t>(scripts.size())});
}

Result<std::vector<std::string>> durability_warnings(Database& database) {
  constexpr auto kRisks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"SELECT current_setting('fsync') = 'off'",
       "PostgreSQL has fsync off, so a power cut can lose accepted jobs or the whole store; turn it on"},
      {"SELECT current_setting('full_page_writes') = 'off'",
       "PostgreSQL has full_page_writes off, so on most file systems a power cut can damage the store; turn it on"},
      {"SELECT current_setting('synchronous_standby_names') = '' FROM pg_stat_replication",
       "PostgreSQL's replicas are asynchronous, so promoting one can lose accepted jobs; set "
       "synchronous_standby_names"},
  });
  std::vector<std::string> warnings;
  for (const auto& [query, warning] : kRisks) {
    MUSTER_ASSIGN(const std::int64_t holds, database.integer(query));
    if (holds != 0) warnings.emplace_back(warning);
  }
  return warnings;
}

}  // namespace muster::store::postgres
