#include "store/present.h"

#include <deque>
#include <map>
#include <set>

#include "base/worker.h"
#include "store/records.h"

namespace muster::store {
namespace {

// Each database has its own way to be told that it must begin with the live submissions, and not with the history.
std::string_view page_query(Dialect dialect) {
  if (dialect == Dialect::kSqlite) {
    return R"(SELECT j.record FROM live_submissions s INDEXED BY live_submission_ids CROSS JOIN jobs j ON j.id = s.id
              WHERE s.id > ?1 AND s.id <= ?2 AND latest AND array_id IS NULL
              UNION ALL
              SELECT j.record FROM live_submissions s INDEXED BY live_submission_ids CROSS JOIN jobs j ON j.array_id = s.id
              WHERE s.id > ?1 AND s.id <= ?2 AND latest)";
  }
  return R"(SELECT j.record FROM live_submissions s, LATERAL (
              SELECT record FROM jobs WHERE id = s.id AND latest = 1 AND array_id IS NULL
              UNION ALL
              SELECT record FROM jobs WHERE array_id = s.id AND latest = 1 OFFSET 0) j
            WHERE s.id > ?1 AND s.id <= ?2)";
}

// 0 if fewer than a page of them are left.
Result<std::int64_t> end_of_page(Database& database, std::int64_t after) {
  return database.integer(
      database.dialect() == Dialect::kSqlite
          ? "SELECT id FROM live_submissions INDEXED BY live_submission_ids WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
          : "SELECT id FROM live_submissions WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?",
      {after, kSubmissionsOfAPage - 1});
}

// Each row has its own copy of the spec; in memory, an array's records share one again.
void share_specs(std::deque<Job>& jobs) {
  std::map<JobId, const Job*> first_records;
  const auto spec_bytes = [](const Job& job) { return Stored<JobSpec>::encode(*job.spec); };
  for (Job& job : jobs) {
    if (!job.array) continue;
    const Job* first = first_records.try_emplace(job.submission(), &job).first->second;
    if (spec_bytes(job) == spec_bytes(*first)) job.spec = first->spec;
  }
}

Result<> add_running_steps(Database& database, Snapshot& page) {
  std::vector<Database::Key> started;
  for (const Job& job : page.jobs) {
    if (job.state != JobState::kPending && !has_ended(job.state))
      started.push_back({static_cast<std::int64_t>(job.id), std::int64_t{job.attempt}});
  }
  page.steps.reserve(started.size());
  return database.run_each("SELECT record FROM steps WHERE job = ? AND attempt = ? AND running = 1 ORDER BY step",
                           started, collect_into(page.steps));
}

// The latest attempt of each job that is not retired.
class JobPages {
 public:
  explicit JobPages(Database& database) : database_(database) {}

  // Absent after the last.
  Result<std::optional<Snapshot>> next() {
    if (!after_) return std::nullopt;
    const std::int64_t after = *std::exchange(after_, std::nullopt);
    MUSTER_ASSIGN(const std::int64_t end, end_of_page(database_, after));
    Snapshot page;
    MUSTER_TRY(database_.run(page_query(database_.dialect()), {after, end != 0 ? end : INT64_MAX},
                             [&](const Row& row) { return decode(row.bytes(0), page); }));
    share_specs(page.jobs);
    MUSTER_TRY(add_running_steps(database_, page));
    if (end != 0) after_ = end;
    return page;
  }

  [[nodiscard]] bool has_more() const { return after_.has_value(); }

 private:
  Result<bool> decode(std::string_view record, Snapshot& page) {
    MUSTER_ASSIGN(Job job, Stored<Job>::decode(record));
    // Nothing else has the spec yet.
    Shared<Resources>& resources = std::const_pointer_cast<JobSpec>(job.spec)->resources;
    resources = *seen_.insert(resources).first;
    page.jobs.push_back(std::move(job));
    return true;
  }

  Database& database_;
  std::optional<std::int64_t> after_ = 0;
  // With a copy of its resources each, a million jobs would take half as much memory again.
  // NOLINTNEXTLINE(modernize-use-transparent-functors): it compares what the handles hold.
  std::set<Shared<Resources>, std::less<Resources>> seen_;
};

Result<Snapshot> load_all_but_jobs(Database& database) {
  Snapshot snapshot;
  MUSTER_ASSIGN(const std::int64_t last, database.integer("SELECT last_job_id FROM counters"));
  snapshot.last_job_id = static_cast<JobId>(last);
  const auto collect = [&](std::string_view query, auto& records) {
    return database.run(query, {}, collect_into(records));
  };
  MUSTER_TRY(collect("SELECT record FROM hosts ORDER BY name", snapshot.hosts));
  MUSTER_TRY(collect("SELECT record FROM partitions ORDER BY name", snapshot.partitions));
  MUSTER_TRY(collect("SELECT record FROM members ORDER BY name", snapshot.members));
  MUSTER_TRY(collect("SELECT record FROM invitations ORDER BY digest", snapshot.invitations));
  MUSTER_TRY(collect("SELECT record FROM checkups ORDER BY host", snapshot.checkups));
  MUSTER_TRY(collect("SELECT record FROM devices ORDER BY host", snapshot.devices));
  MUSTER_TRY(collect("SELECT record FROM past_usage ORDER BY account, uid", snapshot.past_usage));
  MUSTER_TRY(collect("SELECT record FROM petitions ORDER BY id", snapshot.petitions));
  MUSTER_TRY(collect("SELECT record FROM reservations ORDER BY name", snapshot.reservations));
  MUSTER_TRY(collect("SELECT record FROM credentials ORDER BY uid, kind, id", snapshot.credentials));
  return snapshot;
}

Result<> take_the_rest(JobPages& pages, const std::function<void(Snapshot)>& take) {
  constexpr std::size_t kPagesAhead = 4;
  Worker reader;
  std::deque<std::future<Result<std::optional<Snapshot>>>> coming;
  for (;; coming.pop_front()) {
    while (coming.size() < kPagesAhead) coming.push_back(reader.ask([&] { return pages.next(); }));
    MUSTER_ASSIGN(std::optional<Snapshot> page, coming.front().get());
    if (!page) return {};
    take(*std::move(page));
  }
}

}  // namespace

Result<> load_present(Database& database, const std::function<void(Snapshot)>& take) {
  MUSTER_TRY(database.settle());
  MUSTER_ASSIGN(Snapshot first, load_all_but_jobs(database));
  take(std::move(first));
  JobPages pages(database);
  MUSTER_ASSIGN(std::optional<Snapshot> page, pages.next());
  take(*std::move(page));
  return pages.has_more() ? take_the_rest(pages, take) : Result<>();
}

}  // namespace muster::store
