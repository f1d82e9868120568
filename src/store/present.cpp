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
    return R"(SELECT j.record FROM live_submissions s CROSS JOIN attempts j ON j.id = s.id
              WHERE s.id > ?1 AND s.id <= ?2 AND latest AND array_id IS NULL
              UNION ALL
              SELECT j.record FROM live_submissions s CROSS JOIN jobs j ON j.array_id = s.id
              WHERE s.id > ?1 AND s.id <= ?2 AND latest)";
  }
  return R"(SELECT j.record FROM live_submissions s, LATERAL (
              SELECT record FROM attempts WHERE id = s.id AND latest = 1 AND array_id IS NULL
              UNION ALL
              SELECT record FROM jobs WHERE array_id = s.id AND latest = 1 OFFSET 0) j
            WHERE s.id > ?1 AND s.id <= ?2)";
}

// 0 if fewer than a page of them are left.
Result<std::int64_t> end_of_page(Database& database, std::int64_t after) {
  return database.integer("SELECT id FROM live_submissions WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?",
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

struct RecordPage {
  std::string bytes;  // The records, one after the other.
  std::vector<std::size_t> sizes;
  bool is_last{};
};

// The latest attempt of each job that is not retired. After the last page it gives empty ones.
class JobRecords {
 public:
  explicit JobRecords(Database& database) : database_(database) {}

  Result<RecordPage> next_page() {
    RecordPage page{.is_last = true};
    if (!after_) return page;
    const std::int64_t after = *std::exchange(after_, std::nullopt);
    MUSTER_ASSIGN(const std::int64_t end, end_of_page(database_, after));
    const auto take = [&](const Row& row) -> Result<bool> {
      page.bytes += row.bytes(0);
      page.sizes.push_back(row.bytes(0).size());
      return true;
    };
    MUSTER_TRY(database_.run(page_query(database_.dialect()), {after, end != 0 ? end : INT64_MAX}, take));
    page.is_last = end == 0;
    if (!page.is_last) after_ = end;
    return page;
  }

 private:
  Database& database_;
  std::optional<std::int64_t> after_ = 0;
};

// NOLINTNEXTLINE(modernize-use-transparent-functors): it compares what the handles hold.
using SeenResources = std::set<Shared<Resources>, std::less<Resources>>;

// With a copy of its resources each, a million jobs would take half as much memory again.
Result<std::deque<Job>> decode_page(const RecordPage& page, SeenResources& seen) {
  std::deque<Job> jobs;
  std::string_view rest = page.bytes;
  for (const std::size_t size : page.sizes) {
    MUSTER_ASSIGN(Job job, Stored<Job>::decode(rest.substr(0, size)));
    rest.remove_prefix(size);
    // Nothing else has the spec yet.
    Shared<Resources>& resources = std::const_pointer_cast<JobSpec>(job.spec)->resources;
    resources = *seen.insert(resources).first;
    jobs.push_back(std::move(job));
  }
  share_specs(jobs);
  return jobs;
}

std::vector<Database::Key> started_among(const std::deque<Job>& jobs) {
  std::vector<Database::Key> started;
  for (const Job& job : jobs) {
    if (job.state != JobState::kPending && !has_ended(job.state))
      started.push_back({static_cast<std::int64_t>(job.id), std::int64_t{job.attempt}});
  }
  return started;
}

Result<std::vector<Step>> running_steps_of(Database& database, std::span<const Database::Key> attempts) {
  std::vector<Step> steps;
  steps.reserve(attempts.size());
  MUSTER_TRY(database.run_each("SELECT record FROM steps WHERE job = ? AND attempt = ? AND running = 1 ORDER BY step",
                               attempts, collect_into(steps)));
  return steps;
}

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

// One thread reads and another decodes, each some pages ahead of `take`.
Result<> take_the_rest(Database& database, JobRecords& records, SeenResources& seen,
                       const std::function<void(Snapshot)>& take) {
  constexpr std::size_t kPagesAhead = 8;
  struct Page {
    std::deque<Job> jobs;
    std::future<Result<std::vector<Step>>> steps;
    bool is_last{};
  };
  Worker reader;
  Worker decoder;  // It asks the reader, so it must end first.
  const auto decode = [&](std::future<Result<RecordPage>> coming) -> Result<Page> {
    MUSTER_ASSIGN(const RecordPage read, coming.get());
    Page page{.is_last = read.is_last};
    MUSTER_ASSIGN(page.jobs, decode_page(read, seen));
    page.steps = reader.ask([&database, keys = started_among(page.jobs)] { return running_steps_of(database, keys); });
    return page;
  };
  for (std::deque<std::future<Result<Page>>> pages;; pages.pop_front()) {
    while (pages.size() < kPagesAhead) {
      auto read = reader.ask([&records] { return records.next_page(); });
      pages.push_back(decoder.ask([decode, coming = std::move(read)]() mutable { return decode(std::move(coming)); }));
    }
    MUSTER_ASSIGN(Page page, pages.front().get());
    MUSTER_ASSIGN(std::vector<Step> steps, page.steps.get());
    take({.jobs = std::move(page.jobs), .steps = std::move(steps)});
    if (page.is_last) return {};
  }
}

}  // namespace

Result<> load_present(Database& database, const std::function<void(Snapshot)>& take) {
  MUSTER_TRY(database.settle());
  MUSTER_ASSIGN(Snapshot first, load_all_but_jobs(database));
  JobRecords records(database);
  SeenResources seen;
  MUSTER_ASSIGN(const RecordPage page, records.next_page());
  MUSTER_ASSIGN(first.jobs, decode_page(page, seen));
  MUSTER_ASSIGN(first.steps, running_steps_of(database, started_among(first.jobs)));
  take(std::move(first));
  return page.is_last ? Result<>() : take_the_rest(database, records, seen, take);
}

}  // namespace muster::store
