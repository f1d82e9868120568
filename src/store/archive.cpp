#include "store/archive.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "store/journal.h"
#include "store/move.h"
#include "store/records.h"
#include "store/schema.h"
#include "store/sql_store.h"

namespace muster::store {
namespace {

std::int64_t stored_time(TimePoint time) { return time.time_since_epoch().count(); }

Result<Sqlite> open_existing(const std::string& path) {
  if (!path_exists(path)) return fail_errno(fmt::format("cannot open {}", in_quotes(path)));
  return Sqlite::open(path);
}

Result<> copy_file(const std::string& store, const std::string& copy) {
  MUSTER_ASSIGN(Sqlite source, open_existing(store));
  MUSTER_ASSIGN(const std::int64_t application, source.integer("PRAGMA application_id"));
  if (application != kApplicationId) return fail(Errc::kWrongState, in_quotes(store) + " is not a store of Muster's");
  // Before the copy, since an entry leaves the journal once it is in the store.
  MUSTER_ASSIGN(const std::vector<JournalEntry> latest, read_journal(store));
  // One read transaction, which holds up no writer. Free pages, with the environments of old jobs, are left behind.
  MUSTER_TRY(source.run("VACUUM INTO CAST(? AS TEXT)", {copy}));
  MUSTER_ASSIGN(Sqlite copied, Sqlite::open(copy));
  MUSTER_ASSIGN(const bool has_journal, Journal::is_kept_for(copied));
  if (!has_journal) return {};
  MUSTER_TRY(store_entries(copied, latest));
  return Journal::disown(copied);
}

Result<> check_integrity(Database& database) {
  return database.run("PRAGMA integrity_check(1)", {}, [](const Row& row) -> Result<bool> {
    if (row.bytes(0) == "ok") return false;
    return fail(Errc::kBadValue, "its store is damaged: " + printable(row.bytes(0)));
  });
}

Result<> check_version(std::int64_t version) {
  if (std::cmp_equal(version, migrations().size())) return {};
  return fail(Errc::kWrongState, "the store is another release's");
}

Salvage salvage_from(Database& database, const AuditEntry& audit_after) {
  Salvage found;
  if (const Result<std::int64_t> last = database.integer("SELECT last_job_id FROM counters"); last && *last >= 0) {
    found.last_job_id = static_cast<JobId>(*last);
  }
  if (std::vector<Member> members; database.run("SELECT record FROM members", {}, collect_into(members))) {
    found.members = std::move(members);
  }
  if (std::vector<Credential> all; database.run("SELECT record FROM credentials", {}, collect_into(all))) {
    found.credentials = std::move(all);
  }
  (void)database.run("SELECT record FROM audit WHERE (time, serial) > (?, ?) ORDER BY serial",
                     {stored_time(audit_after.time), static_cast<std::int64_t>(audit_after.serial)},
                     collect_into(found.audit));
  return found;
}

}  // namespace

Result<> write_archive(const Whereabouts& store, const std::string& archive, const Enclosures& enclosures) {
  if (store.in_postgresql()) {
    MUSTER_TRY(download(store, archive));
  } else {
    MUSTER_TRY(copy_file(store.file(), archive));
  }
  MUSTER_ASSIGN(Sqlite database, Sqlite::open(archive));
  MUSTER_TRY(database.run_script(fmt::format(R"sql(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA application_id = {};
CREATE TABLE archive (time INTEGER NOT NULL);
CREATE TABLE archived_files (name BLOB NOT NULL, mode INTEGER NOT NULL, bytes BLOB NOT NULL))sql",
                                             kArchiveId)));
  MUSTER_TRY(database.run("INSERT INTO archive VALUES (?)", {stored_time(enclosures.time)}));
  for (const ArchivedFile& file : enclosures.files) {
    MUSTER_TRY(
        database.run("INSERT INTO archived_files VALUES (?, ?, ?)", {file.name, std::int64_t{file.mode}, file.bytes}));
  }
  return check_integrity(database);
}

Result<Enclosures> unpack_archive(const std::string& archive) {
  MUSTER_ASSIGN(Sqlite database, open_existing(archive));
  MUSTER_TRY(check_integrity(database));
  MUSTER_ASSIGN(const std::int64_t time, database.integer("SELECT time FROM archive"));
  Enclosures enclosures{.time = TimePoint(Milliseconds(time))};
  MUSTER_TRY(database.run("SELECT name, mode, bytes FROM archived_files", {}, [&](const Row& row) -> Result<bool> {
    enclosures.files.push_back({.name = std::string(row.bytes(0)),
                                .mode = static_cast<std::uint32_t>(row.integer(1)),
                                .bytes = std::string(row.bytes(2))});
    return true;
  }));
  // Securely, or the keys would stay in the store's free pages.
  MUSTER_TRY(database.run_script(fmt::format(
      "PRAGMA secure_delete = ON; DROP TABLE archive; DROP TABLE archived_files; PRAGMA application_id = {}",
      kApplicationId)));
  return enclosures;
}

Result<> append_to_audit(const Whereabouts& store, const AuditEntry& entry) {
  if (!store.in_postgresql()) {
    MUSTER_ASSIGN(Sqlite file, open_existing(store.file()));
    MUSTER_ASSIGN(const std::int64_t version, file.integer("PRAGMA user_version"));
    MUSTER_TRY(check_version(version));
    return put_audit_entry(file, entry);
  }
  postgres::Session server = visit_database(store.signpost->target);
  MUSTER_ASSIGN(const postgres::Head head, store.read_own_head(server));
  MUSTER_TRY(check_version(static_cast<std::int64_t>(head.version)));
  return server.transaction([&]() -> Result<> {
    MUSTER_TRY(server.run("SELECT FROM head FOR UPDATE"));  // Between a leader's commits.
    return put_audit_entry(server, entry);
  });
}

Salvage salvage(const Whereabouts& store, const AuditEntry& audit_after) {
  if (!store.in_postgresql()) {
    Result<Sqlite> file = open_existing(store.file());
    if (!file) return {};
    const bool is_up_to_date = finish_journal(*file).has_value();
    const Salvage found = salvage_from(*file, audit_after);
    // A host or a key may have been removed in what could not be read.
    return is_up_to_date ? found : Salvage{.last_job_id = found.last_job_id, .audit = found.audit};
  }
  postgres::Session server = visit_database(store.signpost->target);
  return store.read_own_head(server) ? salvage_from(server, audit_after) : Salvage{};
}

}  // namespace muster::store
