#include "store/write_behind.h"

#include <algorithm>
#include <utility>

#include "store/sqlite_files.h"

namespace muster::store {
namespace {

// Whether this thread runs the work of start_transaction(), whose calls must not wait for that.
bool& is_appending() {
  thread_local bool appending = false;
  return appending;
}

// Takes the first entries that come to `bytes`, and gives their size.
std::size_t move_batch(std::vector<JournalEntry>& from, std::vector<JournalEntry>& batch, std::size_t bytes) {
  std::size_t taken = 0;
  auto end = from.begin();
  for (; end != from.end() && taken < bytes; ++end) taken += batch.emplace_back(std::move(*end)).transcript.size();
  from.erase(from.begin(), end);
  return taken;
}

}  // namespace

// What this fails to store stays in the journal, for the next start.
WriteBehind::~WriteBehind() {
  await_appender();
  (void)close_journal();
}

Result<> WriteBehind::run_with(std::string_view sql, std::span<const Value> values, const RowHandler& on_row) {
  await_appender();
  if (!transcript_) {
    MUSTER_TRY(catch_up());
    return file_.run_with(sql, values, on_row);
  }
  needs_store_ = on_row || transcript_->size() > limits_.waiting_bytes;
  if (needs_store_) return fail(Errc::kBusy, "the transaction begins again");
  transcript_->add(sql, values);
  return {};
}

Result<> WriteBehind::run_script(const std::string& sql) {
  await_appender();
  needs_store_ = transcript_.has_value();
  if (needs_store_) return fail(Errc::kBusy, "the transaction begins again");
  MUSTER_TRY(catch_up());
  return file_.run_script(sql);
}

Result<> WriteBehind::transaction(const std::function<Result<>()>& work) {
  MUSTER_ASSIGN(std::optional<std::string> transcript, transcribe(work));
  if (transcript && append(*std::move(transcript))) return {};
  MUSTER_TRY(is_journal_in_doubt_ ? close_journal() : catch_up());
  Result<> stored = file_.transaction(work);
  has_store_refused_ = !stored;
  return stored;
}

bool WriteBehind::start_transaction(const std::function<Result<>()>& work) {
  await_appender();
  if (!may_lag_) return false;
  appended_ = appender_.ask([this, work] {
    is_appending() = true;
    std::optional<std::string> transcript = transcribe(work).value_or(std::nullopt);
    is_appending() = false;
    return transcript && append(*std::move(transcript));
  });
  return true;
}

void WriteBehind::allow_lag() {
  await_appender();
  may_lag_ = true;
}

bool WriteBehind::is_flushing() const {
  return appended_.valid() && appended_.wait_for(Seconds{0}) == std::future_status::timeout;
}

bool WriteBehind::finish_transaction() { return appended_.valid() && appended_.get(); }

void WriteBehind::await_appender() const {
  if (!is_appending() && appended_.valid()) appended_.wait();
}

Result<std::optional<std::string>> WriteBehind::transcribe(const std::function<Result<>()>& work) {
  await_appender();
  if (!may_lag_ || is_journal_in_doubt_ || has_store_refused_) return std::nullopt;
  if (free_bytes_at(file_.path()) < limits_.least_free_bytes) return std::nullopt;
  needs_store_ = false;
  transcript_.emplace();
  const Result<> outcome = work();
  std::string transcript = std::move(*transcript_).take_bytes();
  transcript_.reset();
  if (needs_store_) return std::nullopt;
  if (!outcome) return std::unexpected(outcome.error());
  return transcript;
}

bool WriteBehind::append(std::string transcript) {
  if (!journal_) {
    Result<Journal> begun = Journal::begin(file_);
    if (!begun) return false;
    journal_.emplace(*std::move(begun));
    file_.expect_large_commits();
    stored_ = 0;
  }
  transcript.shrink_to_fit();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !is_working_ || unstored_bytes_ <= limits_.waiting_bytes; });
  if (is_stuck()) return false;
  const std::int64_t stored = stored_;
  lock.unlock();

  Result<JournalEntry> entry = journal_->append(std::move(transcript), stored);
  // It may have reached the disk after all, and must never be replayed.
  is_journal_in_doubt_ = !entry;
  if (!entry) return false;

  lock.lock();
  unstored_bytes_ += entry->transcript.size();
  waiting_.push_back(*std::move(entry));
  if (unstored_bytes_ >= limits_.batch_bytes) changed_.notify_all();
  ++appended_entries_;
  rouse_worker(std::move(lock));
  return true;
}

bool WriteBehind::do_meanwhile(Chore&& chore) {
  await_appender();
  std::unique_lock lock(mutex_);
  if (!journal_ || is_stuck() || chore_) return false;
  chore_ = std::move(chore);
  rouse_worker(std::move(lock));
  return true;
}

void WriteBehind::rouse_worker(std::unique_lock<std::mutex> lock) {
  const bool was_working = std::exchange(is_working_, true);
  lock.unlock();
  if (!was_working) worker_.post([this] { work(); });
}

// After a failure it leaves the entries to catch_up(), which can tell somebody.
void WriteBehind::work() {
  std::unique_lock lock(mutex_);
  last_batch_took_ = {};
  for (bool is_stored = true; chore_ || (is_stored && !waiting_.empty());) {
    if (is_stored && !waiting_.empty()) is_stored = store_batch(lock);
    if (Chore chore = std::exchange(chore_, nullptr)) {
      lock.unlock();
      chore(file_);
      lock.lock();
    }
  }
  is_working_ = false;
  changed_.notify_all();
}

bool WriteBehind::store_batch(std::unique_lock<std::mutex>& lock) {
  changed_.wait_for(lock, std::max(limits_.gathering, std::min(2 * last_batch_took_, limits_.longest_gathering)),
                    [this] { return stored_entries_ < awaited_entries_ || unstored_bytes_ >= limits_.batch_bytes; });
  std::vector<JournalEntry> batch;
  const std::size_t bytes = move_batch(waiting_, batch, limits_.batch_bytes);
  lock.unlock();
  const auto start = std::chrono::steady_clock::now();
  const bool is_stored = store_entries(file_, batch).has_value();
  lock.lock();
  last_batch_took_ = std::chrono::floor<Milliseconds>(std::chrono::steady_clock::now() - start);
  if (!is_stored) {
    std::ranges::move(batch, std::inserter(waiting_, waiting_.begin()));
    return false;
  }
  stored_ = batch.back().serial;
  stored_entries_ += batch.size();
  unstored_bytes_ -= bytes;
  changed_.notify_all();
  return true;
}

Progress WriteBehind::progress() const {
  const std::scoped_lock lock(mutex_);
  return {.committed = Mark{appended_entries_}, .in_view = Mark{stored_entries_}, .is_stuck = is_stuck()};
}

void WriteBehind::hurry() {
  const std::scoped_lock lock(mutex_);
  awaited_entries_ = appended_entries_;
  changed_.notify_all();
}

Result<> WriteBehind::catch_up() {
  if (!journal_) return {};
  hurry();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !is_working_; });
  MUSTER_TRY(store_entries(file_, waiting_));
  waiting_.clear();
  stored_entries_ = appended_entries_;
  unstored_bytes_ = 0;
  return {};
}

Result<> WriteBehind::close_journal() {
  if (!journal_) return {};
  MUSTER_TRY(catch_up());
  MUSTER_TRY(Journal::disown(file_));
  journal_.reset();
  is_journal_in_doubt_ = false;
  return finish_journal(file_);
}

std::unique_ptr<Database> WriteBehind::lagging_view() const {
  Result<Sqlite> view = Sqlite::open(file_.path());
  if (!view || !view->run_script("PRAGMA query_only = ON; PRAGMA cache_size = 1500")) return nullptr;
  return std::make_unique<Sqlite>(*std::move(view));
}

}  // namespace muster::store
