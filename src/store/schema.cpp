#include "store/schema.h"

#include <array>

#include <fmt/core.h>

#include "store/journal.h"

namespace muster::store {
namespace {

// Each `record` is an encoded struct (store/records.h). The other columns repeat the parts that queries search by.
constexpr auto kMigrations = std::to_array<std::string_view>({R"sql(
CREATE TABLE counters (last_job_id INTEGER NOT NULL);
INSERT INTO counters VALUES (0);

CREATE TABLE submissions (id INTEGER PRIMARY KEY, record BLOB NOT NULL);

-- A submission is part of the present state for as long as it has a row here. Its environment goes with the row.
CREATE TABLE live_submissions (id INTEGER PRIMARY KEY, record BLOB NOT NULL);

CREATE TABLE jobs (
  id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  latest INTEGER NOT NULL,
  array_id INTEGER,
  array_task INTEGER,         -- NULL too for a record of several tasks.
  uid INTEGER NOT NULL,
  end_time INTEGER NOT NULL,  -- Milliseconds since 1970; the largest integer until it ends.
  record BLOB NOT NULL,
  PRIMARY KEY (id, attempt)
) WITHOUT ROWID;
CREATE INDEX jobs_by_array ON jobs (array_id, array_task) WHERE array_id IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (end_time);

CREATE TABLE steps (
  job INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  step INTEGER NOT NULL,      -- -1 for the batch script.
  running INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (job, attempt, step)
) WITHOUT ROWID;

CREATE TABLE hosts (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE partitions (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
)sql",
                                                              R"sql(
CREATE TABLE members (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE invitations (digest BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE checkups (host BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE audit (serial INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, record BLOB NOT NULL);

-- Every submission that is not live, by the end of its last job: the order in which history is erased.
CREATE TABLE retired_submissions (end_time INTEGER NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (end_time, id)) WITHOUT ROWID;
INSERT INTO retired_submissions
  SELECT max(end_time), coalesce(array_id, id) AS submission FROM jobs
  WHERE coalesce(array_id, id) NOT IN (SELECT id FROM live_submissions) GROUP BY submission;
)sql",
                                                              R"sql(
CREATE TABLE devices (host BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE usage (job INTEGER NOT NULL, attempt INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (job, attempt));
)sql",
                                                              R"sql(
CREATE TABLE past_usage (account BLOB, uid INTEGER, record BLOB NOT NULL, PRIMARY KEY (account, uid)) WITHOUT ROWID;
CREATE TABLE petitions (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE reservations (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE notices (serial INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL);
)sql",
                                                              R"sql(
CREATE TABLE credentials (uid INTEGER, kind INTEGER, id BLOB, record BLOB NOT NULL, PRIMARY KEY (uid, kind, id)) WITHOUT ROWID;

CREATE TABLE submission_keys (
  uid INTEGER NOT NULL,
  key BLOB NOT NULL,
  time INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (uid, key)
) WITHOUT ROWID;
CREATE INDEX submission_keys_by_time ON submission_keys (time);
)sql",
                                                              R"sql(
-- With its records apart from its key's index, a table stays shallow, and a change writes fewer pages.
ALTER TABLE jobs RENAME TO old_jobs;
CREATE TABLE jobs (
  id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  latest INTEGER NOT NULL,
  array_id INTEGER,
  array_task INTEGER,
  uid INTEGER NOT NULL,
  end_time INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (id, attempt)
);
INSERT INTO jobs SELECT * FROM old_jobs;
DROP TABLE old_jobs;
CREATE INDEX jobs_by_array ON jobs (array_id, array_task, id) WHERE array_id IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (end_time, id) WHERE end_time < 9223372036854775807;

ALTER TABLE steps RENAME TO old_steps;
CREATE TABLE steps (
  job INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  step INTEGER NOT NULL,
  running INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (job, attempt, step)
);
INSERT INTO steps SELECT * FROM old_steps;
DROP TABLE old_steps;
)sql",
                                                              R"sql(
-- A start reads the ids alone. In SQLite's table they lie among the environments, two to a page.
/* SQLite alone */ CREATE INDEX live_submission_ids ON live_submissions (id);
)sql",
                                                              R"sql(
-- See store/journal.h.
ALTER TABLE counters ADD COLUMN journal_entry INTEGER NOT NULL DEFAULT 0;
)sql",
                                                              R"sql(
-- See store/environments.h. Each has the id of the submission that brought it.
ALTER TABLE live_submissions RENAME TO environments;
CREATE TABLE live_submissions (id INTEGER PRIMARY KEY, environment INTEGER NOT NULL);
INSERT INTO live_submissions SELECT id, id FROM environments;
/* SQLite alone */ DROP INDEX live_submission_ids;

-- Apart from the environments, so that the counts of all users lie on a few pages.
CREATE TABLE environment_uses (id INTEGER PRIMARY KEY, uses INTEGER NOT NULL);
INSERT INTO environment_uses SELECT id, 1 FROM live_submissions;
CREATE INDEX unused_environments ON environment_uses (id) WHERE uses = 0;
)sql",
                                                              R"sql(
-- An attempt that has started, unless it is an array's. It stands in for its row in `jobs`, which is then left alone:
-- in a long queue, the jobs that run together have those rows far apart, and these side by side.
CREATE TABLE runs (
  id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  latest INTEGER NOT NULL,
  uid INTEGER NOT NULL,
  end_time INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (id, attempt)
);
CREATE INDEX runs_by_end ON runs (end_time, id) WHERE end_time < 9223372036854775807;

CREATE VIEW attempts AS
  SELECT j.id, j.attempt, coalesce(r.latest, j.latest) AS latest, j.array_id, coalesce(r.uid, j.uid) AS uid,
         coalesce(r.end_time, j.end_time) AS end_time, coalesce(r.record, j.record) AS record
  FROM jobs j LEFT JOIN runs r ON r.id = j.id AND r.attempt = j.attempt;
)sql"});

}  // namespace

std::span<const std::string_view> migrations() { return kMigrations; }

std::unexpected<Error> from_newer_release(std::int64_t version, std::size_t known) {
  return fail(Errc::kWrongState,
              fmt::format("the store is from a newer release of Muster: its format is {}, and this release knows {}",
                          version, known),
              "it has not been touched; run the newer release again");
}

Result<std::size_t> version_of(Sqlite& database, std::size_t known) {
  MUSTER_ASSIGN(const std::int64_t version, database.integer("PRAGMA user_version"));
  MUSTER_ASSIGN(const std::int64_t application, database.integer("PRAGMA application_id"));
  MUSTER_ASSIGN(const std::int64_t tables, database.integer("SELECT count(*) FROM sqlite_schema"));
  if (std::cmp_greater(version, known)) return from_newer_release(version, known);
  if (application == kArchiveId) {
    return fail(Errc::kWrongState, "the store's file is a backup, which as it is would give out used job ids",
                "move it elsewhere, and put it back with `muster restore`");
  }
  if (version < 0 || (tables > 0 && application != kApplicationId)) {
    return fail(Errc::kWrongState, "the store's file is another program's database",
                "it has not been touched; move it aside, or choose another MUSTER_HOME");
  }
  return static_cast<std::size_t>(version);
}

Result<> migrate(Sqlite& database, std::span<const std::string_view> scripts) {
  MUSTER_ASSIGN(const std::size_t version, version_of(database, scripts.size()));
  database.allow_checkpoints();
  MUSTER_TRY(database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY"));
  MUSTER_TRY(finish_journal(database));
  return run_migrations(database, version, scripts);
}

Result<> run_migrations(Sqlite& database, std::size_t from, std::span<const std::string_view> scripts) {
  for (std::size_t next = from; next < scripts.size(); ++next) {
    MUSTER_TRY(database.transaction([&] {
      return database.run_script(fmt::format("{}; PRAGMA application_id = {}; PRAGMA user_version = {}", scripts[next],
                                             kApplicationId, next + 1));
    }));
  }
  return {};
}

}  // namespace muster::store
