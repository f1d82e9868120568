#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/sqlite.h"

// `muster.db-recent`: a small SQLite file beside the store's, with the transactions that are durable but may not be in
// the store yet. The store's `counters.journal_entry` has the serial of the last one that is, and 0 while no journal is
// kept. Serials begin at a random number, so a journal fits no store but its own.
namespace muster::store {

// More than the jobs that can wait in one.
inline constexpr std::int64_t kIdsOfALostJournal = 1'000'000;

struct JournalEntry {
  std::int64_t serial{};
  std::string transcript;
};

class Journal {
 public:
  [[nodiscard]] static Result<bool> is_kept_for(Sqlite& store);

  // Replaces any that the store has, so finish that first.
  [[nodiscard]] static Result<Journal> begin(Sqlite& store);

  // From then on, no entry of the store's journal is replayed.
  [[nodiscard]] static Result<> disown(Sqlite& store);

  // Durable when it returns. The entries up to the serial `stored` are dropped meanwhile.
  [[nodiscard]] Result<JournalEntry> append(std::string transcript, std::int64_t stored);

 private:
  Journal(Sqlite file, std::int64_t last) : file_(std::move(file)), last_(last) {}

  Sqlite file_;
  std::int64_t last_;
};

// Empty if the store has no journal. It may be read while a controller writes.
[[nodiscard]] Result<std::vector<JournalEntry>> read_journal(const std::string& store);

// Writes those that follow the store's last, in one transaction.
[[nodiscard]] Result<> store_entries(Sqlite& store, std::span<const JournalEntry> entries);

// Brings the store up to date with its journal, if it has one, and removes that. No Journal may be open on it.
[[nodiscard]] Result<> finish_journal(Sqlite& store);

}  // namespace muster::store
