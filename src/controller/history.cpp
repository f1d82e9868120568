#include "controller/history.h"

#include <algorithm>

#include "cluster/access.h"
#include "cluster/views.h"

namespace muster::controller {
namespace {

// Whether the job was in that state at some time in the query's window; with no window, whether it is now.
bool was_in_state(const Job& job, JobState state, const ListHistory& query) {
  if (!query.from && !query.until) return state_in_history(job) == state;
  const auto overlaps = [&](std::optional<TimePoint> start, std::optional<TimePoint> end) {
    return start && *start <= query.until.value_or(TimePoint::max()) &&
           end.value_or(TimePoint::max()) >= query.from.value_or(TimePoint::min());
  };
  if (state == JobState::kPending) return overlaps(job.submit_time, job.start_time ? job.start_time : job.end_time);
  if (state == JobState::kRunning) return overlaps(job.start_time, job.end_time);
  return state_in_history(job) == state && (!job.end_time || overlaps(job.end_time, job.end_time));
}

}  // namespace

Result<JobPage> list_history(const cluster::Core& core, store::Store& store, const cluster::Caller& caller,
                             const ListHistory& query) {
  JobFilter filter = query.filter;
  const std::vector<JobState> states = std::exchange(filter.states, {});
  cluster::PageBuilder page(core, query.filter);
  const auto take = [&](const Job& job) -> Result<> {
    const auto was_in = [&](JobState state) { return was_in_state(job, state, query); };
    if (job.submit_time > query.until.value_or(TimePoint::max()) || !filter.admits(job)) return {};
    if (!states.empty() && std::ranges::none_of(states, was_in)) return {};
    JobView* view = page.add_stored(job);
    if (view == nullptr) return {};
    if (query.with_submit_line && check_owner(caller, view->job)) {
      MUSTER_ASSIGN(Payload payload, store.payload(view->job.submission()));
      page.add_private_parts(std::move(payload));
    }
    if (!query.with_steps) return {};
    return store.scan_steps({.attempt = view->job.key(), .from = StepId::kBatch},
                            [&](Step step) { return page.add_step(std::move(step)); });
  };
  MUSTER_TRY(store.scan(query, {.wants = [&](JobId id) { return page.has_room_for(id); }, .take = take}));
  return page.finish();
}

Result<StepPage> list_steps(store::Store& store, const ListSteps& query) {
  StepPage page;
  std::size_t weight = 0;
  MUSTER_TRY(store.scan_steps(
      query, [&](Step step) { return cluster::add_to_page(std::move(step), weight, page.steps, page.more_from); }));
  return page;
}

Result<Step> find_step(store::Store& store, AttemptKey attempt, StepId id) {
  Result<Step> found = cluster::unknown_job({.id = attempt.job});
  MUSTER_TRY(store.scan_steps({.attempt = attempt, .from = id}, [&](Step step) {
    if (step.id == id) found = std::move(step);
    return false;
  }));
  return found;
}

}  // namespace muster::controller
