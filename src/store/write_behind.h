#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/time.h"
#include "base/worker.h"
#include "store/journal.h"
#include "store/transcript.h"

namespace muster::store {

// SQLite, for one thread to use. In a large store each job changes pages far apart, which a commit would have to read
// and write. So after allow_lag(), a transaction that only writes is appended to the journal, and a second thread takes
// many of those to the store at once. Anything else first waits for that thread, and so sees all that was committed.
class WriteBehind final : public Database {
 public:
  struct Limits {
    // Entries wait for more to share their transaction: twice as long as the last one took, within these bounds.
    Milliseconds gathering{100};
    Milliseconds longest_gathering{1000};
    std::size_t batch_bytes = 9 << 20;            // Or until there are this many.
    std::size_t waiting_bytes = 24 << 20;         // Beyond this, commits wait. A larger one goes straight to the store.
    std::uint64_t least_free_bytes = 1ULL << 30;  // With less, the disk might not take what has been acknowledged.
  };

  explicit WriteBehind(Sqlite file) : WriteBehind(std::move(file), Limits{}) {}
  WriteBehind(Sqlite file, Limits limits) : file_(std::move(file)), limits_(limits) {}
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;
  ~WriteBehind() override;

  Dialect dialect() const override { return Dialect::kSqlite; }
  Result<> run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) override;
  Result<> run_script(const std::string& sql) override;
  Result<> transaction(const std::function<Result<>()>& work) override;
  bool start_transaction(const std::function<Result<>()>& work) override;
  bool is_flushing() const override;
  bool finish_transaction() override;
  void allow_lag() override;
  std::unique_ptr<Database> lagging_view() const override;
  Progress progress() const override;
  void hurry() override;
  bool do_meanwhile(Chore&& chore) override;

 private:
  // Absent if it has to go straight to the store.
  [[nodiscard]] Result<std::optional<std::string>> transcribe(const std::function<Result<>()>& work);
  [[nodiscard]] bool append(std::string transcript);
  void await_appender() const;
  [[nodiscard]] Result<> catch_up();
  [[nodiscard]] Result<> close_journal();

  // These three need mutex_ to be locked.
  [[nodiscard]] bool is_stuck() const { return !is_working_ && !waiting_.empty(); }
  void rouse_worker(std::unique_lock<std::mutex> lock);
  [[nodiscard]] bool store_batch(std::unique_lock<std::mutex>& lock);

  void work();

  Sqlite file_;  // The worker's, while is_working_.
  Limits limits_;
  bool may_lag_ = false;
  bool has_store_refused_ = false;  // Until it takes one again, the journal must not acknowledge any.
  std::future<bool> appended_;      // Until it is ready, all the other members are the appender's.
  std::optional<Journal> journal_;
  bool is_journal_in_doubt_ = false;      // Nothing is committed until it has been closed.
  std::optional<Transcript> transcript_;  // Of the transaction that is under way.
  bool needs_store_ = false;              // That transaction reads, or is too large.

  mutable std::mutex mutex_;  // For the members below.
  std::condition_variable changed_;
  std::vector<JournalEntry> waiting_;
  std::size_t unstored_bytes_ = 0;
  std::int64_t stored_ = 0;  // The last serial.
  std::uint64_t appended_entries_ = 0;
  std::uint64_t stored_entries_ = 0;
  std::uint64_t awaited_entries_ = 0;
  Milliseconds last_batch_took_{};
  Chore chore_;
  bool is_working_ = false;
  Worker worker_;
  Worker appender_;
};

}  // namespace muster::store
