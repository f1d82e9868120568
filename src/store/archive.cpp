#include "store/archive.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "store/records.h"
#include "store/schema.h"

namespace muster::store {
namespace {

std::int64_t stored_time(TimePoint time) { return time.time_since_epoch().count(); }

Result<Database> open_existing(const std::string& path) {
  if (!path_exists(path)) return fail_errno(fmt::format("cannot open {}", in_quotes(path)));
  return Database::open(path);
}

Result<> copy_store(const std::string& store, const std::string& copy) {
  MUSTER_ASSIGN(Database source, open_existing(store));
  MUSTER_ASSIGN(const std::int64_t application, source.integer("PRAGMA application_id"));
  if (application != kApplicationId) return fail(Errc::kWrongState, in_quotes(store) + " is not a store of Muster's");
  // One read transaction, which holds up no writer. Free pages, with the environments of old jobs, are left behind.
  return source.run("VACUUM INTO CAST(? AS TEXT)", {copy});
}

Result<> check_integrity(Database& database) {
  return database.run("PRAGMA integrity_check(1)", {}, [](const Row& row) -> Result<bool> {
    if (row.bytes(0) == "ok") return false;
    return fail(Errc::kBadValue, "its store is damaged: " + printable(row.bytes(0)));
  });
}

}  // namespace

Result<> write_archive(const std::string& store, const std::string& archive, const Enclosures& enclosures) {
  MUSTER_TRY(copy_store(store, archive));
  MUSTER_ASSIGN(Database database, Database::open(archive));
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
  MUSTER_ASSIGN(Database database, open_existing(archive));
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

Result<> append_to_audit(const std::string& store, const AuditEntry& entry) {
  MUSTER_ASSIGN(Database database, open_existing(store));
  MUSTER_ASSIGN(const std::int64_t version, database.integer("PRAGMA user_version"));
  if (std::cmp_not_equal(version, migrations().size()))
    return fail(Errc::kWrongState, "the store is another release's");
  return database.run("INSERT INTO audit VALUES (NULL, ?, ?)",
                      {stored_time(entry.time), Stored<AuditEntry>::encode(entry)});
}

Salvage salvage(const std::string& store, const AuditEntry& audit_after) {
  Salvage found;
  Result<Database> database = open_existing(store);
  if (!database) return found;
  if (const Result<std::int64_t> last = database->integer("SELECT last_job_id FROM counters"); last && *last >= 0) {
    found.last_job_id = static_cast<JobId>(*last);
  }
  if (std::vector<Member> members; database->run("SELECT record FROM members", {}, collect_into(members))) {
    found.members = std::move(members);
  }
  if (std::vector<Credential> all; database->run("SELECT record FROM credentials", {}, collect_into(all))) {
    found.credentials = std::move(all);
  }
  (void)database->run("SELECT record FROM audit WHERE (time, serial) > (?, ?) ORDER BY serial",
                      {stored_time(audit_after.time), static_cast<std::int64_t>(audit_after.serial)},
                      collect_into(found.audit));
  return found;
}

}  // namespace muster::store
