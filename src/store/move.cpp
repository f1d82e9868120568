#include "store/move.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "store/copy.h"
#include "store/journal.h"
#include "store/postgres/lease.h"
#include "store/schema.h"
#include "store/sqlite_files.h"

namespace muster::store {
namespace {

constexpr Seconds kVisitPatience{60};

std::string name_of_folder(const Whereabouts& place) { return fmt::format("{}:{}", this_host_name(), place.folder); }

Result<> rename_in(const Whereabouts& place, const std::string& from, const std::string& to) {
  MUSTER_ASSIGN(const Fd folder, open_file(place.folder, O_RDONLY | O_DIRECTORY));
  if (::rename(from.c_str(), to.c_str()) != 0 || ::fsync(folder.get()) != 0) {
    return fail_errno("cannot rename " + in_quotes(from));
  }
  return {};
}

std::unexpected<Error> led_by_a_controller(std::string cause) {
  return fail(Errc::kBusy, std::move(cause), "stop every controller first, the standbys before the leader");
}

Result<> check_nobody_leads(Database& server) {
  MUSTER_ASSIGN(const std::optional<Tenure> tenure, postgres::read_tenure(server));
  if (!tenure) return {};
  return led_by_a_controller(fmt::format("the controller {} is running", in_quotes(tenure->holder.name)));
}

// Leaves the database without a store, and returns the id for the new one. A cluster that comes back keeps its id, by
// which its standbys know it.
Result<std::int64_t> make_room(Database& server, const Whereabouts& place, Moved& moved) {
  MUSTER_ASSIGN(const std::optional<postgres::Head> head, postgres::read_head(server));
  if (!head) return static_cast<std::int64_t>(random_bits());
  const bool is_unfinished_copy = head->epoch == 0 && place.signpost && place.signpost->id == head->id;
  if (is_unfinished_copy) {
    MUSTER_TRY(server.run("DROP SCHEMA muster CASCADE"));
  } else if (head->moved_to == name_of_folder(place)) {
    const std::string kept = fmt::format("muster_{}", head->epoch);
    MUSTER_TRY(server.run("ALTER SCHEMA muster RENAME TO " + kept));
    moved.warnings.push_back("what this cluster once left in the database is now the schema " + kept);
  } else {
    return fail(Errc::kWrongState,
                fmt::format("the database has a store already, of the cluster {}", in_quotes(head->cluster)),
                "name an empty database, or stop that store's controllers and set it aside with "
                "`ALTER SCHEMA muster RENAME TO old_muster`");
  }
  return head->id;
}

// The copy has the file's version, so that the file need not change. The first controller upgrades it.
Result<Moved> upload(Whereabouts& place, const std::string& target, const std::string& cluster) {
  MUSTER_ASSIGN(Sqlite file, Sqlite::open(place.file()));
  MUSTER_ASSIGN(const std::size_t version, version_of(file, migrations().size()));
  MUSTER_TRY(finish_journal(file));
  postgres::Session server = visit_database(target);
  Moved moved;
  MUSTER_ASSIGN(moved.warnings, postgres::durability_warnings(server));
  const auto copy_all = [&]() -> Result<> {
    MUSTER_TRY(postgres::lock_store(server));
    MUSTER_TRY(server.run("SET LOCAL idle_in_transaction_session_timeout = 0"));  // Reading the file takes time.
    MUSTER_ASSIGN(const std::int64_t id, make_room(server, place, moved));
    MUSTER_TRY(postgres::create_store(server, id, cluster));
    MUSTER_TRY(postgres::upgrade(server, 0, migrations().first(version)));
    MUSTER_TRY(copy_to_server(file, server));
    MUSTER_ASSIGN(moved.rows, verify_copy(file, server));
    return place.point_to({.id = id, .target = target});
  };
  MUSTER_TRY(server.transaction(copy_all));
  // The file has to be whole without its log, since only one of them can be renamed at a time.
  MUSTER_ASSIGN(const std::int64_t is_busy, file.integer("PRAGMA wal_checkpoint(TRUNCATE)"));
  if (is_busy == 0) return moved;
  return fail(Errc::kBusy, "another program is reading " + in_quotes(place.file()), "close it, and try again");
}

Result<std::uint64_t> fill_file(Database& server, std::size_t version, const std::string& path) {
  MUSTER_ASSIGN(Sqlite file, Sqlite::open(path));
  MUSTER_TRY(file.run_script("PRAGMA journal_mode = MEMORY"));  // After a failure the file is thrown away.
  MUSTER_TRY(run_migrations(file, 0, migrations().first(version)));
  MUSTER_TRY(file.transaction([&] { return copy_to_file(server, file); }));
  return verify_copy(file, server);
}

Result<Moved> move_by_way_of(const std::string& draft, const Whereabouts& place) {
  postgres::Session server = visit_database(place.signpost->target);
  MUSTER_ASSIGN(const postgres::Head head, place.read_own_head(server));
  if (head.moved_to != name_of_folder(place)) MUSTER_TRY(postgres::check_not_moved(head));
  MUSTER_TRY(check_nobody_leads(server));
  MUSTER_ASSIGN(const Download copy, download(place, draft));
  MUSTER_TRY(vacate(place, copy.head.last_write));
  remove_logs_of(place.file());
  MUSTER_TRY(rename_in(place, draft, place.file()));
  ::unlink(place.signpost_file().c_str());
  return Moved{.rows = copy.rows, .original = fmt::format("the schema muster at \"{}\"", place.signpost->target)};
}

}  // namespace

Result<Moved> move_to_postgresql(Whereabouts place, const std::string& target, const std::string& cluster) {
  MUSTER_ASSIGN(Moved moved, upload(place, target, cluster));
  const std::string stem = place.folder + format_time(current_time(), "/before-migrate-%Y%m%dT%H%M%S");
  moved.original = stem + ".db";
  for (int count = 2; path_exists(moved.original); ++count) moved.original = fmt::format("{}-{}.db", stem, count);
  MUSTER_TRY(rename_in(place, place.file(), moved.original));
  remove_logs_of(place.file());
  return moved;
}

Result<Moved> move_to_sqlite(const Whereabouts& place) {
  const std::string draft = place.file() + ".moving";
  ::unlink(draft.c_str());
  Result<Moved> moved = move_by_way_of(draft, place);
  ::unlink(draft.c_str());
  return moved;
}

postgres::Session visit_database(std::string target) {
  return postgres::Session({.target = std::move(target), .purpose = "muster command", .patience = kVisitPatience});
}

Result<Download> download(const Whereabouts& place, const std::string& path) {
  postgres::Session server = visit_database(place.signpost->target);
  Download copy;
  const auto copy_all = [&]() -> Result<> {
    MUSTER_TRY(server.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
    MUSTER_ASSIGN(copy.head, place.read_own_head(server));
    MUSTER_ASSIGN(copy.rows, fill_file(server, copy.head.version, path));
    return {};
  };
  MUSTER_TRY(server.transaction(copy_all));
  return copy;
}

Result<> vacate(const Whereabouts& place, std::optional<std::int64_t> last_write) {
  postgres::Session server = visit_database(place.signpost->target);
  return server.transaction([&]() -> Result<> {
    MUSTER_TRY(postgres::lock_store(server));
    MUSTER_TRY(place.read_own_head(server));
    MUSTER_ASSIGN(const std::optional<Epoch> epoch, postgres::begin_epoch(server));
    if (!epoch) return led_by_a_controller("a controller is running");
    MUSTER_ASSIGN(const postgres::Head head, place.read_own_head(server));
    if (last_write && head.last_write != last_write) return led_by_a_controller("a controller ran during the copy");
    return server.run("UPDATE head SET moved_to = coalesce(moved_to, ?)", {name_of_folder(place)});
  });
}

}  // namespace muster::store
