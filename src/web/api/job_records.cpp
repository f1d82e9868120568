#include "web/api/job_records.h"

#include <algorithm>

#include "cli/common/connection.h"

namespace muster::web::api {
namespace {

int interest_in(const Job& job) {
  if (job.state == JobState::kCompleted) return 0;
  if (has_ended(job.state)) return 1;
  return job.state == JobState::kPending ? 2 : 3;
}

}  // namespace

Result<JobRecords> find_records(Call& call, const JobRef& ref) {
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  JobRecords found;
  MUSTER_TRY(cli::for_each_record(*client, {.filter = {.jobs = {ref}}}, [&](JobView& view) -> Result<> {
    const Job& job = view.job;
    const bool speaks = found.states.empty() || interest_in(job) > interest_in(found.first.job);
    found.states[job.state] += job.task_count();
    if (job.array) std::ranges::copy(job.array->tasks.indices(), std::back_inserter(found.tasks));
    if (speaks) found.first = std::move(view);
    return {};
  }));
  if (!found.states.empty()) return found;
  return fail(Errc::kNotFound, "there is no job " + format_job_ref(ref), "the list of jobs has their ids");
}

}  // namespace muster::web::api
