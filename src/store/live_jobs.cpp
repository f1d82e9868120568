#include "store/live_jobs.h"

#include <future>
#include <map>
#include <set>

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

struct RecordPage {
  std::string bytes;  // The records, one after the other.
  std::vector<std::size_t> sizes;
  std::int64_t more_after{};  // 0 for the last page.
};

Result<RecordPage> read_page(Database& database, std::int64_t after) {
  RecordPage page;
  MUSTER_ASSIGN(page.more_after, end_of_page(database, after));
  const auto take = [&](const Row& row) -> Result<bool> {
    page.bytes += row.bytes(0);
    page.sizes.push_back(row.bytes(0).size());
    return true;
  };
  MUSTER_TRY(
      database.run(page_query(database.dialect()), {after, page.more_after != 0 ? page.more_after : INT64_MAX}, take));
  return page;
}

// NOLINTNEXTLINE(modernize-use-transparent-functors): it compares what the handles hold.
using SeenResources = std::set<Shared<Resources>, std::less<Resources>>;

// With a copy of its resources each, a million jobs would take half as much memory again while they load.
Result<> decode_page(const RecordPage& page, SeenResources& seen, std::deque<Job>& jobs) {
  std::string_view rest = page.bytes;
  for (const std::size_t size : page.sizes) {
    MUSTER_ASSIGN(Job job, Stored<Job>::decode(rest.substr(0, size)));
    rest.remove_prefix(size);
    // Nothing else has the spec yet.
    Shared<Resources>& resources = std::const_pointer_cast<JobSpec>(job.spec)->resources;
    resources = *seen.insert(resources).first;
    jobs.push_back(std::move(job));
  }
  return {};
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

}  // namespace

Result<std::deque<Job>> load_live_jobs(Database& database) {
  std::deque<Job> jobs;
  SeenResources seen;
  MUSTER_ASSIGN(RecordPage page, read_page(database, 0));
  while (page.more_after != 0) {
    // If there is no thread to be had, get() does the work.
    auto next = std::async(read_page, std::ref(database), page.more_after);
    MUSTER_TRY(decode_page(page, seen, jobs));
    MUSTER_ASSIGN(page, next.get());
  }
  MUSTER_TRY(decode_page(page, seen, jobs));
  share_specs(jobs);
  return jobs;
}

}  // namespace muster::store
