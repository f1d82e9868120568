#include "store/journal.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "store/sqlite_files.h"
#include "store/transcript.h"

namespace muster::store {
namespace {

// Erased entries are soon written over, and to zero them first would double what is written.
constexpr std::string_view kJournalSetUp = R"sql(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = OFF;
CREATE TABLE entries (serial INTEGER PRIMARY KEY, transcript BLOB NOT NULL))sql";

std::string journal_of(const std::string& store) { return store + "-recent"; }

Result<> note_last_entry(Sqlite& store, std::int64_t serial) {
  return store.run("UPDATE counters SET journal_entry = ?", {serial});
}

Result<std::int64_t> last_entry_in(Sqlite& store) { return store.integer("SELECT journal_entry FROM counters"); }

Result<> replay_journal(Sqlite& store) {
  MUSTER_ASSIGN(const std::vector<JournalEntry> entries, read_journal(store.path()));
  MUSTER_TRY(store_entries(store, entries));
  return Journal::disown(store);
}

Result<> go_on_without_journal(Sqlite& store) {
  log("{} is missing, and with it up to a few seconds of changes; {} job ids are skipped, so that none is used twice",
      in_quotes(journal_of(store.path())), kIdsOfALostJournal);
  return store.run("UPDATE counters SET journal_entry = 0, last_job_id = last_job_id + ?", {kIdsOfALostJournal});
}

}  // namespace

Result<bool> Journal::is_kept_for(Sqlite& store) {
  MUSTER_ASSIGN(const std::int64_t has_column,
                store.integer("SELECT count(*) FROM pragma_table_info('counters') WHERE name = 'journal_entry'"));
  if (has_column == 0) return false;  // Its format is older.
  MUSTER_ASSIGN(const std::int64_t last, last_entry_in(store));
  return last != 0;
}

Result<Journal> Journal::begin(Sqlite& store) {
  remove_with_logs(journal_of(store.path()));
  MUSTER_ASSIGN(Sqlite file, Sqlite::open(journal_of(store.path())));
  MUSTER_TRY(file.run_script(std::string(kJournalSetUp)));
  const auto first = static_cast<std::int64_t>(random_bits() >> 2U) + 1;
  MUSTER_TRY(store.transaction([&] { return note_last_entry(store, first); }));
  return Journal(std::move(file), first);
}

Result<> Journal::disown(Sqlite& store) { return note_last_entry(store, 0); }

Result<JournalEntry> Journal::append(std::string transcript, std::int64_t stored) {
  const auto write = [&]() -> Result<> {
    MUSTER_TRY(file_.run("DELETE FROM entries WHERE serial <= ?", {stored}));
    return file_.run("INSERT INTO entries VALUES (?, ?)", {last_ + 1, transcript});
  };
  MUSTER_TRY(file_.transaction(write));
  return JournalEntry{.serial = ++last_, .transcript = std::move(transcript)};
}

Result<std::vector<JournalEntry>> read_journal(const std::string& store) {
  std::vector<JournalEntry> entries;
  if (!path_exists(journal_of(store))) return entries;
  MUSTER_ASSIGN(Sqlite file, Sqlite::open(journal_of(store)));
  MUSTER_ASSIGN(const std::int64_t tables, file.integer("SELECT count(*) FROM sqlite_schema"));
  if (tables == 0) return entries;  // Its controller stopped while it made it.
  MUSTER_TRY(
      file.run("SELECT serial, transcript FROM entries ORDER BY serial", {}, [&](const Row& row) -> Result<bool> {
        entries.push_back({.serial = row.integer(0), .transcript = std::string(row.bytes(1))});
        return true;
      }));
  return entries;
}

Result<> store_entries(Sqlite& store, std::span<const JournalEntry> entries) {
  if (entries.empty()) return {};
  return store.transaction([&]() -> Result<> {
    MUSTER_ASSIGN(std::int64_t last, last_entry_in(store));
    for (const JournalEntry& entry : entries) {
      if (entry.serial != last + 1) continue;
      MUSTER_TRY(Transcript::replay(entry.transcript, store));
      last = entry.serial;
    }
    return note_last_entry(store, last);
  });
}

Result<> finish_journal(Sqlite& store) {
  MUSTER_ASSIGN(const bool has_journal, Journal::is_kept_for(store));
  if (has_journal && !path_exists(journal_of(store.path()))) return go_on_without_journal(store);
  if (const Result<> replayed = has_journal ? replay_journal(store) : Result<>(); !replayed) {
    return fail(Errc::kSystem,
                fmt::format("the latest changes, in {}, cannot be stored: {}", in_quotes(journal_of(store.path())),
                            replayed.error().cause),
                "check that the disk works and has free space; if that file is damaged, move it aside, which loses the "
                "last few seconds, so that jobs which started in them may run again");
  }
  remove_with_logs(journal_of(store.path()));
  return {};
}

}  // namespace muster::store
