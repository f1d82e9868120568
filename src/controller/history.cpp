#include "controller/history.h"

#include <algorithm>

#include "cluster/access.h"
#include "cluster/views.h"

namespace muster::controller {
namespace {

// Whether the job was in that state at some time in the query's window; with no window, whether it is now.
bool was_in_state(const Job& job, JobState state, const ListHistory& query) {
  if (!query.from && !query.until) return job.settled_state() == state;
  const auto overlaps = [&](std::optional<TimePoint> start, std::optional<TimePoint> end) {
    return start && *start <= query.until.value_or(TimePoint::max()) &&
           end.value_or(TimePoint::max()) >= query.from.value_or(TimePoint::min());
  };
  if (state == JobState::kPending) return overlaps(job.submit_time, job.start_time ? job.start_time : job.end_time);
  if (state == JobState::kRunning) return overlaps(job.start_time, job.end_time);
  return job.settled_state() == state && (!job.end_time || overlaps(job.end_time, job.end_time));
}

}  // namespace

Result<JobPage> list_history(const cluster::Core& core, store::Store& store, const cluster::Caller& caller,
                             const ListHistory& query) {
  JobFilter filter = query.filter;
  const std::vector<JobState> states = std::exchange(filter.states, {});
  cluster::PageBuilder page(core, query.filter);
  const auto take = [&](Job job) -> Result<> {
    const auto was_in = [&](JobState state) { return was_in_state(job, state, query); };
    if (job.submit_time > query.until.value_or(TimePoint::max()) || !filter.admits(job)) return {};
    if (!states.empty() && std::ranges::none_of(states, was_in)) return {};
    JobView* view = page.add(std::move(job));
    if (view == nullptr) return {};
    if (query.with_submit_line && check_owner(caller, view->job)) {
      MUSTER_ASSIGN(Payload payload, store.payload(view->job.submission()));
      page.add_submit_line(std::move(payload.submit_line));
    }
    if (query.with_steps) {
      MUSTER_ASSIGN(std::vector<Step> steps, store.steps(view->job.key(), std::nullopt));
      page.add_steps(std::move(steps));
    }
    return {};
  };
  MUSTER_TRY(store.scan(query, {.wants = [&](JobId id) { return page.has_room_for(id); }, .take = take}));
  return page.finish();
}

Result<Payload> get_payload(const cluster::Core& core, store::Store& store, const cluster::Caller& caller, JobId id) {
  std::vector<Job> retired;
  const Job* job = core.state().find(id);
  if (job == nullptr) {
    MUSTER_ASSIGN(retired, store.submission_of(id));
    if (retired.empty()) return cluster::unknown_job({.id = id});
    job = &retired.front();
  }
  MUSTER_TRY(check_owner(caller, *job));
  return store.payload(job->submission());
}

}  // namespace muster::controller
