#include "store/sql_store.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "store/environments.h"
#include "store/eraser.h"
#include "store/present.h"
#include "store/records.h"
#include "store/schema.h"
#include "store/write_behind.h"

namespace muster::store {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

std::int64_t number(JobId id) { return static_cast<std::int64_t>(id); }
std::int64_t number(StepId id) { return id == StepId::kBatch ? -1 : static_cast<std::int64_t>(id); }
std::int64_t number(TimePoint time) { return time.time_since_epoch().count(); }
std::int64_t number(CredentialKind kind) { return std::to_underlying(kind); }
std::int64_t number(std::uint32_t value) { return value; }
std::int64_t end_of(const Job& job) { return job.end_time ? number(*job.end_time) : kLargest; }

// `+ 0` keeps an index on that column from being used, by which a query would walk the whole history.
class SqlStore final : public Store {
 public:
  explicit SqlStore(std::unique_ptr<Database> database) : owned_(std::move(database)), db_(*owned_) {}

  Result<Snapshot> load() override {
    std::optional<Snapshot> whole;
    MUSTER_TRY(load_in_parts([&](Snapshot part) {
      if (whole) {
        std::ranges::move(part.jobs, std::back_inserter(whole->jobs));
        std::ranges::move(part.steps, std::back_inserter(whole->steps));
      } else {
        whole = std::move(part);
      }
    }));
    return *std::move(whole);
  }

  Result<> load_in_parts(const std::function<void(Snapshot)>& take) override { return load_present(db_, take); }

  void allow_lag() override { db_.allow_lag(); }

  std::unique_ptr<Store> lagging_view() const override {
    std::unique_ptr<Database> view = db_.lagging_view();
    return view ? store_in(std::move(view)) : nullptr;
  }

  Progress progress() const override { return db_.progress(); }
  void hurry() override { db_.hurry(); }

  Result<> commit(const Changes& changes) override {
    MUSTER_TRY(db_.transaction([&] { return write(changes); }));
    environments_.note_stored();
    return {};
  }

  bool start_commit(const Changes& changes) override {
    return db_.start_transaction([this, &changes] { return write(changes); });
  }

  bool is_flushing() const override { return db_.is_flushing(); }

  bool finish_commit() override {
    const bool is_stored = db_.finish_transaction();
    if (is_stored) environments_.note_stored();
    return is_stored;
  }

  Result<Payload> payload(JobId submission) override {
    std::optional<Payload> found;
    const auto on_row = [&](const Row& row) -> Result<bool> {
      MUSTER_ASSIGN(found, Stored<Payload>::decode(row.bytes(0)));
      if (row.integer(1) == 0) return false;
      MUSTER_ASSIGN(found->inheritance, Stored<Inheritance>::decode(row.bytes(2)));
      return false;
    };
    // One query, since every launch waits for it.
    MUSTER_TRY(db_.run(R"(SELECT s.record, e.id, e.record FROM submissions s LEFT JOIN environments e
                          ON e.id = (SELECT environment FROM live_submissions WHERE id = ?1) WHERE s.id = ?1)",
                       {number(submission)}, on_row));
    if (!found) return fail(Errc::kNotFound, fmt::format("the store has no script for job {}", submission));
    return *std::move(found);
  }

  Result<std::vector<Job>> submission_of(JobId id) override {
    std::vector<Job> jobs;
    MUSTER_TRY(db_.run("SELECT record FROM attempts WHERE id = ? AND latest = 1", {number(id)}, collect_into(jobs)));
    if (jobs.empty() || !jobs.front().array) return jobs;
    const JobId array = std::exchange(jobs, {}).front().submission();
    MUSTER_TRY(
        db_.run("SELECT record FROM jobs WHERE array_id = ? AND latest = 1", {number(array)}, collect_into(jobs)));
    return jobs;
  }

  Result<> scan_steps(const ListSteps& query, const std::function<bool(Step)>& take) override {
    const auto on_row = [&](const Row& row) -> Result<bool> {
      MUSTER_ASSIGN(Step step, Stored<Step>::decode(row.bytes(0)));
      return take(std::move(step));
    };
    return db_.run(
        "SELECT record FROM steps WHERE job = ? AND attempt = ? AND step >= ? AND running >= ? ORDER BY step",
        {number(query.attempt.job), number(query.attempt.attempt), number(query.from),
         number(query.only_running ? 1U : 0U)},
        on_row);
  }

  Result<JobUsage> usage(AttemptKey attempt) override {
    std::vector<JobUsage> found;
    MUSTER_TRY(db_.run("SELECT record FROM usage WHERE job = ? AND attempt = ?",
                       {number(attempt.job), number(attempt.attempt)}, collect_into(found)));
    return found.empty() ? JobUsage{.attempt = attempt} : std::move(found.front());
  }

  Result<> scan(const ListHistory& query, const HistoryReader& reader) override {
    if (query.filter.jobs.empty()) {
      MUSTER_ASSIGN(const std::int64_t first, first_id_for(query));
      return scan_range(query, reader, first, kLargest);
    }
    MUSTER_ASSIGN(const std::set<JobId> named, named_ids(query.filter.jobs));
    for (auto id = named.upper_bound(query.after); id != named.end() && reader.wants(*id); ++id) {
      MUSTER_TRY(scan_range(query, reader, number(*id), number(*id)));
    }
    return {};
  }

  Result<> scan_back(const JobFilter& filter, JobId before, const HistoryReader& reader) override {
    const auto take_row = [&](const Row& row) -> Result<bool> {
      if (!filter.users.empty() && std::ranges::count(filter.users, row.integer(1)) == 0) return true;
      MUSTER_ASSIGN(const Job job, Stored<Job>::decode(row.bytes(2)));
      MUSTER_TRY(reader.take(job));
      return true;
    };
    if (filter.jobs.empty()) {
      return db_.run(
          "SELECT id, uid, record FROM attempts WHERE id < ? AND latest = 1 ORDER BY id DESC", {number(before)},
          [&](const Row& row) { return reader.wants(static_cast<JobId>(row.integer(0))) ? take_row(row) : false; });
    }
    MUSTER_ASSIGN(const std::set<JobId> named, named_ids(filter.jobs));
    for (auto id = std::make_reverse_iterator(named.lower_bound(before)); id != named.rend() && reader.wants(*id);
         ++id) {
      MUSTER_TRY(db_.run("SELECT id, uid, record FROM attempts WHERE id = ? AND latest = 1", {number(*id)}, take_row));
    }
    return {};
  }

  Result<std::optional<SubmissionKey>> find_submission(Uid uid, std::string_view key) override {
    std::vector<SubmissionKey> found;
    MUSTER_TRY(db_.run("SELECT record FROM submission_keys WHERE uid = ? AND key = ?", {number(uid), key},
                       collect_into(found)));
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
  }

  Result<bool> erase_history(TimePoint time, const std::function<bool()>& go_on) override {
    return eraser_.erase(time, go_on);
  }

  Result<> scan_audit(std::uint64_t after, std::optional<TimePoint> from,
                      const std::function<bool(AuditEntry)>& take) override {
    const auto on_row = [&](const Row& row) -> Result<bool> {
      MUSTER_ASSIGN(AuditEntry entry, Stored<AuditEntry>::decode(row.bytes(0)));
      entry.serial = row.integer(1);
      return take(std::move(entry));
    };
    return db_.run("SELECT record, serial FROM audit WHERE serial > ? AND time >= ? ORDER BY serial",
                   {static_cast<std::int64_t>(after), number(from.value_or(TimePoint::min()))}, on_row);
  }

  Result<std::vector<Notice>> notices() override {
    std::vector<Notice> found;
    MUSTER_TRY(db_.run("SELECT record, serial FROM notices ORDER BY serial", {}, [&](const Row& row) -> Result<bool> {
      MUSTER_ASSIGN(found.emplace_back(), Stored<Notice>::decode(row.bytes(0)));
      found.back().serial = row.integer(1);
      return true;
    }));
    return found;
  }

  Result<> revise_notices(std::span<const Notice> changed, std::span<const std::uint64_t> erased) override {
    return db_.transaction([&]() -> Result<> {
      for (const Notice& notice : changed) MUSTER_TRY(put_notice(notice));
      for (const std::uint64_t serial : erased) {
        MUSTER_TRY(db_.run("DELETE FROM notices WHERE serial = ?", {static_cast<std::int64_t>(serial)}));
      }
      return {};
    });
  }

 private:
  Result<> list_as_retired(JobId submission) {
    if (const auto known = end_times_.extract(submission)) {
      return db_.run("INSERT INTO retired_submissions VALUES (?, ?) ON CONFLICT DO NOTHING",
                     {number(known.mapped()), number(submission)});
    }
    return db_.run(R"(INSERT INTO retired_submissions
                      SELECT last, ?1 FROM (SELECT max(end_time) AS last FROM (
                        SELECT end_time FROM attempts WHERE id = ?1
                        UNION ALL SELECT end_time FROM jobs WHERE array_id = ?1) AS j) AS ends
                      WHERE last IS NOT NULL ON CONFLICT DO NOTHING)",
                   {number(submission)});
  }

  Result<> write(const Changes& changes) {
    environments_.begin_try();
    MUSTER_TRY(db_.run("UPDATE counters SET last_job_id = ?1 WHERE last_job_id != ?1", {number(changes.last_job_id)}));
    for (const auto& [submission, payload] : changes.payloads) MUSTER_TRY(put_payload(submission, payload));
    for (const Job& job : changes.earlier_attempts) MUSTER_TRY(put_job(job, false));
    for (const Job& job : changes.jobs) MUSTER_TRY(put_job(job, true));
    for (const Step& step : changes.steps) {
      MUSTER_TRY(db_.run(R"(INSERT INTO steps VALUES (?, ?, ?, ?, ?)
                            ON CONFLICT (job, attempt, step) DO UPDATE SET running = ?4, record = ?5)",
                         {number(step.attempt.job), number(step.attempt.attempt), number(step.id),
                          number(has_ended(step.state) ? 0U : 1U), Stored<Step>::encode(step)}));
    }
    MUSTER_TRY(put_each("hosts", "name", changes.hosts, &HostStatus::name));
    MUSTER_TRY(put_each("partitions", "name", changes.partitions, &PartitionStatus::name));
    MUSTER_TRY(put_each("members", "name", changes.members, &Member::name));
    MUSTER_TRY(put_each("invitations", "digest", changes.invitations, &Invitation::digest));
    MUSTER_TRY(put_each("checkups", "host", changes.checkups, &Checkup::host));
    MUSTER_TRY(put_each("devices", "host", changes.devices, &HostDevices::host));
    for (const JobUsage& used : changes.usage) MUSTER_TRY(put_usage(used));
    for (const std::string& digest : changes.forgotten_invitations) {
      MUSTER_TRY(db_.run("DELETE FROM invitations WHERE digest = ?", {digest}));
    }
    for (const AuditEntry& entry : changes.audit) MUSTER_TRY(put_audit_entry(db_, entry));
    for (const SubmissionKey& key : changes.submission_keys) MUSTER_TRY(put_submission_key(key));
    MUSTER_TRY(environments_.retire(changes.retired));
    for (const JobId id : changes.retired) MUSTER_TRY(list_as_retired(id));
    MUSTER_TRY(write_credentials(changes));
    return write_sharing(changes);
  }

  Result<> write_credentials(const Changes& changes) {
    for (const CredentialName& name : changes.forgotten_credentials) {
      MUSTER_TRY(db_.run("DELETE FROM credentials WHERE (uid, kind, id) = (?, ?, ?)",
                         {number(name.uid), number(name.kind), name.id}));
    }
    for (const Credential& credential : changes.credentials) {
      const CredentialName& name = credential.name;
      MUSTER_TRY(
          db_.run("INSERT INTO credentials VALUES (?, ?, ?, ?) ON CONFLICT (uid, kind, id) DO UPDATE SET record = ?4",
                  {number(name.uid), number(name.kind), name.id, Stored<Credential>::encode(credential)}));
    }
    return {};
  }

  Result<> write_sharing(const Changes& changes) {
    for (const PastUsage& past : changes.past_usage) {
      MUSTER_TRY(db_.run("INSERT INTO past_usage VALUES (?, ?, ?) ON CONFLICT (account, uid) DO UPDATE SET record = ?3",
                         {past.account, number(past.uid), Stored<PastUsage>::encode(past)}));
    }
    for (const Petition& petition : changes.petitions) {
      MUSTER_TRY(db_.run("INSERT INTO petitions VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET record = ?2",
                         {static_cast<std::int64_t>(petition.id), Stored<Petition>::encode(petition)}));
    }
    for (const std::string& name : changes.forgotten_reservations) {
      MUSTER_TRY(db_.run("DELETE FROM reservations WHERE name = ?", {name}));
    }
    for (const Notice& notice : changes.notices) MUSTER_TRY(put_notice(notice));
    return put_each("reservations", "name", changes.reservations, &Reservation::name);
  }

  // Each new key clears away a few old ones, so no commit has many to delete.
  Result<> put_submission_key(const SubmissionKey& key) {
    MUSTER_TRY(db_.run(R"(DELETE FROM submission_keys WHERE (uid, key) IN
                          (SELECT uid, key FROM submission_keys WHERE time < ? ORDER BY time LIMIT 8))",
                       {number(key.time - SubmissionKey::kLifetime)}));
    return db_.run(R"(INSERT INTO submission_keys VALUES (?, ?, ?, ?)
                      ON CONFLICT (uid, key) DO UPDATE SET time = ?3, record = ?4)",
                   {number(key.uid), key.key, number(key.time), Stored<SubmissionKey>::encode(key)});
  }

  Result<> put_notice(const Notice& notice) {
    const std::string record = Stored<Notice>::encode(notice);
    if (notice.serial == 0)
      return db_.run("INSERT INTO notices SELECT coalesce(max(serial), 0) + 1, ? FROM notices", {record});
    return db_.run("INSERT INTO notices VALUES (?, ?) ON CONFLICT (serial) DO UPDATE SET record = ?2",
                   {static_cast<std::int64_t>(notice.serial), record});
  }

  template <class Record>
  Result<> put_each(std::string_view table, std::string_view column, const std::vector<Record>& records,
                    std::string Record::* key) {
    if (records.empty()) return {};
    const std::string statement =
        fmt::format("INSERT INTO {} VALUES (?, ?) ON CONFLICT ({}) DO UPDATE SET record = ?2", table, column);
    for (const Record& record : records) MUSTER_TRY(db_.run(statement, {record.*key, Stored<Record>::encode(record)}));
    return {};
  }

  Result<> put_payload(JobId submission, const Payload& whole) {
    const auto& [script, arguments, submit_line, inherited, modules, recipe] = whole;
    const Payload payload{
        .script = script, .arguments = arguments, .submit_line = submit_line, .modules = modules, .recipe = recipe};
    MUSTER_TRY(environments_.add(submission, inherited));
    return db_.run("INSERT INTO submissions VALUES (?, ?)", {number(submission), Stored<Payload>::encode(payload)});
  }

  // It comes a commit after the job's end, by when the job may have been erased.
  Result<> put_usage(const JobUsage& used) {
    return db_.run(R"(INSERT INTO usage SELECT id, attempt, ?3 FROM jobs WHERE id = ?1 AND attempt = ?2
                      ON CONFLICT (job, attempt) DO UPDATE SET record = ?3)",
                   {number(used.attempt.job), number(used.attempt.attempt), Stored<JobUsage>::encode(used)});
  }

  Result<> put_job(const Job& job, bool latest) {
    if (job.end_time && !job.array) end_times_[job.id] = *job.end_time;
    if (job.start_time && !job.array) return put_run(job, latest);
    const Value array = job.array ? Value(number(job.submission())) : nullptr;
    const Value task = job.array && job.task_count() == 1 ? Value(number(job.array->tasks.front())) : nullptr;
    return db_.run(R"(INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id, attempt) DO UPDATE
                      SET latest = ?3, array_id = ?4, array_task = ?5, uid = ?6, end_time = ?7, record = ?8)",
                   {number(job.id), number(job.attempt), number(latest ? 1U : 0U), array, task, number(job.uid),
                    end_of(job), Stored<Job>::encode(job)});
  }

  // One that starts at once has no row in `jobs` yet, and gets one with no record.
  Result<> put_run(const Job& job, bool latest) {
    MUSTER_TRY(db_.run("INSERT INTO jobs VALUES (?, ?, 1, NULL, NULL, ?, ?, ?) ON CONFLICT DO NOTHING",
                       {number(job.id), number(job.attempt), number(job.uid), kLargest, ""}));
    return db_.run(R"(INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id, attempt) DO UPDATE
                      SET latest = ?3, uid = ?4, end_time = ?5, record = ?6)",
                   {number(job.id), number(job.attempt), number(latest ? 1U : 0U), number(job.uid), end_of(job),
                    Stored<Job>::encode(job)});
  }

  // Skips the jobs that all ended before the window, however long the history is.
  Result<std::int64_t> first_id_for(const ListHistory& query) {
    if (query.after != JobId{} || !query.from) return std::min(number(query.after), kLargest - 1) + 1;
    return db_.integer(R"(SELECT coalesce(min(id), ?1) FROM (
                            SELECT min(id) AS id FROM live_submissions
                            UNION ALL SELECT min(id + 0) FROM jobs WHERE end_time >= ?2 AND end_time < 9223372036854775807
                            UNION ALL SELECT min(id + 0) FROM runs WHERE end_time >= ?2 AND end_time < 9223372036854775807
                          ) AS firsts)",
                       {kLargest, number(*query.from)});
  }

  Result<std::set<JobId>> named_ids(const std::vector<JobRef>& refs) {
    std::set<JobId> ids;
    std::set<JobId> whole_arrays;
    const Database::RowHandler add = [&](const Row& row) -> Result<bool> {
      ids.insert(static_cast<JobId>(row.integer(0)));
      return true;
    };
    for (const JobRef& ref : refs) {
      ids.insert(ref.id);
      if (ref.tasks.size() == 1) {
        MUSTER_TRY(db_.run(R"(SELECT id FROM jobs WHERE array_id = ?1 AND array_task = ?2
                              UNION ALL SELECT id FROM jobs WHERE array_id = ?1 AND array_task IS NULL)",
                           {number(ref.id), number(ref.tasks.front())}, add));
      } else if (whole_arrays.insert(ref.id).second) {
        MUSTER_TRY(db_.run("SELECT id FROM jobs WHERE array_id = ?", {number(ref.id)}, add));
      }
    }
    return ids;
  }

  // Rows are passed over here and not in SQL, so that the reader counts them and can end a long scan.
  Result<> scan_range(const ListHistory& query, const HistoryReader& reader, std::int64_t first, std::int64_t last) {
    const std::vector<Uid>& users = query.filter.users;
    const auto on_row = [&](const Row& row) -> Result<bool> {
      if (!reader.wants(static_cast<JobId>(row.integer(0)))) return false;
      if (row.integer(1) == 0 && !query.with_earlier_attempts) return true;
      if (!users.empty() && std::ranges::count(users, row.integer(2)) == 0) return true;
      if (query.from && row.integer(3) < number(*query.from)) return true;
      MUSTER_ASSIGN(const Job job, Stored<Job>::decode(row.bytes(4)));
      MUSTER_TRY(reader.take(job));
      return true;
    };
    return db_.run(
        "SELECT id, latest, uid, end_time, record FROM attempts WHERE id BETWEEN ? AND ? ORDER BY id, attempt",
        {first, last}, on_row);
  }

  std::unique_ptr<Database> owned_;
  Database& db_;
  Environments environments_{db_};
  Eraser eraser_{db_};
  std::unordered_map<JobId, TimePoint> end_times_;  // Of live jobs, whose pages are no longer cached when they retire.
};

}  // namespace

std::unique_ptr<Store> store_in(std::unique_ptr<Database> database) {
  return std::make_unique<SqlStore>(std::move(database));
}

Result<> put_audit_entry(Database& database, const AuditEntry& entry) {
  return database.run("INSERT INTO audit SELECT coalesce(max(serial), 0) + 1, ?, ? FROM audit",
                      {number(entry.time), Stored<AuditEntry>::encode(entry)});
}

Result<std::unique_ptr<Store>> open_sqlite(const std::string& path) {
  MUSTER_ASSIGN(Sqlite database, Sqlite::open(path));
  MUSTER_TRY(migrate(database, migrations()));
  return store_in(std::make_unique<WriteBehind>(std::move(database)));
}

}  // namespace muster::store
