#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "model/changes.h"
#include "model/queries.h"
#include "store/progress.h"

namespace muster::store {

// Receives the history in order of job id and attempt.
struct HistoryReader {
  std::function<bool(JobId)> wants;  // Asked before each job is looked at; false ends the scan.
  std::function<Result<>(const Job&)> take;
};

// Everything that the controller must not lose: the present state and the history, in one place.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  [[nodiscard]] virtual Result<Snapshot> load() = 0;

  // The same in parts, each read while the one before is taken. After the first they have only jobs and steps, and
  // an array is whole in one. `take` may not use the store.
  [[nodiscard]] virtual Result<> load_in_parts(const std::function<void(Snapshot)>& take) {
    MUSTER_ASSIGN(Snapshot whole, load());
    take(std::move(whole));
    return {};
  }

  // For a large cluster: from now on, a commit may leave most of its work to another thread. It is as durable as
  // before, and reads wait for that thread. If the store then refuses it, later calls fail until it is taken.
  virtual void allow_lag() {}

  // For reads that must not wait, on any one thread: it may lack the latest commits. Null if there can be none.
  [[nodiscard]] virtual std::unique_ptr<Store> lagging_view() const { return nullptr; }
  [[nodiscard]] virtual Progress progress() const { return {}; }
  virtual void hurry() {}  // Somebody waits for such a view to have all that is committed by now.

  // Durable when it returns; if it fails, nothing has changed. The one exception is a database that is lost in the
  // middle and cannot be asked: then all of it is stored or none, the error says so, and the store takes no other
  // commit until load() has told which.
  [[nodiscard]] virtual Result<> commit(const Changes& changes) = 0;

  // A commit in two halves, between which another thread reads the changes and waits for the disk. If either is false,
  // it remains to be done by commit().
  [[nodiscard]] virtual bool start_commit(const Changes& /*changes*/) { return false; }
  [[nodiscard]] virtual bool finish_commit() { return false; }
  [[nodiscard]] virtual bool is_flushing() const { return false; }  // finish_commit() would have to wait.

  // Without its environment, once the submission is retired.
  [[nodiscard]] virtual Result<Payload> payload(JobId submission) = 0;

  // The latest attempt of the job with this id, or of every record of its array. Empty if there is none.
  [[nodiscard]] virtual Result<std::vector<Job>> submission_of(JobId id) = 0;

  // In order, with the batch step counting as the first, for as long as `take` returns true.
  [[nodiscard]] virtual Result<> scan_steps(const ListSteps& query, const std::function<bool(Step)>& take) = 0;

  // Empty if none has been stored.
  [[nodiscard]] virtual Result<JobUsage> usage(AttemptKey attempt) = 0;

  // Narrows by the query's cursor, job ids, users, `from` and attempts. The rest of the filter is the reader's.
  [[nodiscard]] virtual Result<> scan(const ListHistory& query, const HistoryReader& reader) = 0;

  // Latest attempts, from the id below `before` downwards. It narrows by the filter's job ids and users.
  [[nodiscard]] virtual Result<> scan_back(const JobFilter& filter, JobId before, const HistoryReader& reader) = 0;

  // One that has outlived SubmissionKey::kLifetime may still be there.
  [[nodiscard]] virtual Result<std::optional<SubmissionKey>> find_submission(Uid uid, std::string_view key) = 0;

  // Deletes retired submissions that had ended before `time`, oldest first, in small pieces and for as long as
  // `go_on` says so after each. Returns whether more may be left. A store that lags leaves that to its other thread,
  // which keeps its own time, and a later call has the outcome.
  [[nodiscard]] virtual Result<bool> erase_history(TimePoint time, const std::function<bool()>& go_on) = 0;

  // In order of serial, for as long as `take` returns true.
  [[nodiscard]] virtual Result<> scan_audit(std::uint64_t after, std::optional<TimePoint> from,
                                            const std::function<bool(AuditEntry)>& take) = 0;

  // Those that have not been delivered, in order of serial.
  [[nodiscard]] virtual Result<std::vector<Notice>> notices() = 0;
  [[nodiscard]] virtual Result<> revise_notices(std::span<const Notice> changed,
                                                std::span<const std::uint64_t> erased) = 0;
};

// Creates the store or migrates it. One from a newer release is refused, and left as it was.
[[nodiscard]] Result<std::unique_ptr<Store>> open_sqlite(const std::string& path);

}  // namespace muster::store
