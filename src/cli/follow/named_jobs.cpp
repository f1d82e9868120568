#include "cli/follow/named_jobs.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/command.h"

namespace muster::cli {
namespace {

// Once more if the controller was restarted in between.
Result<JobPage> ask(wire::Client& client, const ListHistory& query) {
  Result<JobPage> page = client.call(query);
  if (page || page.error().code != Errc::kUnreachable) return page;
  MUSTER_ASSIGN(client, wire::Client::connect());
  return client.call(query);
}

Result<NamedJob> find_job(wire::Client& client, const JobRef& ref) {
  NamedJob found{.ref = ref};
  ListHistory query{.filter = {.jobs = {ref}}};
  while (true) {
    MUSTER_ASSIGN(const JobPage page, ask(client, query));
    found.records.insert(found.records.end(), page.jobs.begin(), page.jobs.end());
    if (!page.more_after) break;
    query.after = *page.more_after;
  }
  if (!found.records.empty()) return found;
  return fail(Errc::kNotFound, fmt::format("Invalid job id specified: there is no job {}", format_job_ref(ref)),
              "`squeue --me` lists your jobs, and `sacct` those that have ended");
}

}  // namespace

Result<std::vector<JobRef>> parse_named_jobs(std::span<const std::string> words) {
  std::vector<JobRef> refs;
  for (const std::string& word : words) {
    MUSTER_ASSIGN(const std::vector<JobRef> more, parse_job_refs(cut(word, ';').first));
    refs.insert(refs.end(), more.begin(), more.end());
  }
  if (refs.empty()) return fail(Errc::kBadValue, "no job is named", "give its id, as 12, or 12_3 for an array's task");
  for (const JobRef& ref : refs) {
    if (ref.step) {
      return fail(Errc::kBadValue, fmt::format("{} is a step", format_job_ref(ref)),
                  fmt::format("name its job, {}", format_job_ref({.id = ref.id, .tasks = ref.tasks})));
    }
  }
  return refs;
}

Result<NamedJobs> find_named_jobs(std::span<const JobRef> refs) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  std::vector<NamedJob> jobs;
  for (const JobRef& ref : refs) {
    MUSTER_ASSIGN(jobs.emplace_back(), find_job(client, ref));
  }
  return NamedJobs{.jobs = std::move(jobs), .watch = JobWatch(std::move(client), JobId{}, JobKind::kBatch)};
}

void turn_to(JobWatch& watch, const Job& job, Attempts attempts) {
  watch.turn_to(job.submission(), job.array ? std::optional(job.array->tasks.front()) : std::nullopt,
                attempts == Attempts::kThis ? std::optional(job.attempt) : std::nullopt);
}

Job only_task(Job record, std::uint32_t task) {
  record.array->tasks = IndexSet(task);
  return record;
}

void note_if_stuck(const JobView& view) {
  if (view.job.state != JobState::kPending) return;
  if (view.reason == Reason::kHeldByUser || view.reason == Reason::kHeldByAdmin) {
    note(fmt::format("job {} is held, and waits until it is released", typed_id(view.job)));
  } else if (view.reason == Reason::kDependencyNeverSatisfied) {
    note(fmt::format("job {} has a dependency that can never be met, and waits until it is changed or cancelled",
                     typed_id(view.job)));
  }
}

}  // namespace muster::cli
