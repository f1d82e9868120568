#include "cluster/dependencies.h"

#include <algorithm>

#include <fmt/core.h>

namespace muster::cluster {
namespace {

// How far a job, or a whole array, has come.
struct Progress {
  bool started{};  // Or ended without starting.
  bool ended{};
  bool succeeded{};
};

Progress progress_of(const Job& job) {
  return {.started = job.state != JobState::kPending,
          .ended = has_ended(job.state),
          .succeeded = job.state == JobState::kCompleted};
}

Progress progress_of(const ArrayTally& array) {
  return {.started = array.waiting == 0, .ended = array.has_ended(), .succeeded = array.unsuccessful == 0};
}

// Absent once the target has been retired.
std::optional<Progress> progress_for(const ClusterState& state, const Condition& condition, const Job& dependent) {
  const ArrayTally* array = state.find_array(condition.job);
  if (array == nullptr || condition.task) {
    const Job* target = condition.task ? state.find_task(condition.job, *condition.task) : state.find(condition.job);
    return target != nullptr ? std::optional(progress_of(*target)) : std::nullopt;
  }
  if (condition.kind == DependencyKind::kAfterCorresponding && dependent.array) {
    const IndexSet& tasks = dependent.array->tasks;
    if (const Job* partner = state.find_task(condition.job, tasks.front())) {
      const bool speaks_for_all =
          has_ended(partner->state) && partner->array->tasks.intersection(tasks).size() == tasks.size();
      return speaks_for_all ? progress_of(*partner) : Progress{};
    }
  }
  return progress_of(*array);
}

Verdict verdict_for(DependencyKind kind, Progress progress) {
  if (kind == DependencyKind::kAfter) return progress.started ? Verdict::kFulfilled : Verdict::kUnfulfilled;
  if (!progress.ended) return Verdict::kUnfulfilled;
  const bool needs_success = kind == DependencyKind::kAfterOk || kind == DependencyKind::kAfterCorresponding;
  const bool needs_failure = kind == DependencyKind::kAfterNotOk;
  const bool disappointed = progress.succeeded ? needs_failure : needs_success;
  return disappointed ? Verdict::kFailed : Verdict::kFulfilled;
}

std::vector<const Job*> targets_of(const ClusterState& state, const Condition& condition) {
  if (!condition.task) return state.records_of(condition.job);
  const Job* task = state.find_task(condition.job, *condition.task);
  return task != nullptr ? std::vector{task} : std::vector<const Job*>();
}

TimePoint last_start(const ClusterState& state, const Condition& condition) {
  TimePoint last;
  for (const Job* record : targets_of(state, condition)) {
    last = std::max(last, record->start_time.value_or(record->end_time.value_or(last)));
  }
  return last;
}

void judge(const Core& core, const Job& dependent, Condition& condition) {
  if (condition.kind == DependencyKind::kSingleton) {
    const bool first = core.job(*core.relations().first_namesake(dependent)).submission() == dependent.submission();
    condition.verdict = first ? Verdict::kFulfilled : Verdict::kUnfulfilled;
    return;
  }
  const auto progress = progress_for(core.state(), condition, dependent);
  if (progress && condition.delay == Seconds{0}) condition.verdict = verdict_for(condition.kind, *progress);
  if (progress && progress->started && condition.delay != Seconds{0} && !condition.due) {
    condition.due = last_start(core.state(), condition) + condition.delay;
  }
  if (condition.due && *condition.due <= core.now()) condition.verdict = Verdict::kFulfilled;
}

void split_for_partner(Core& core, JobId id, const Job& partner) {
  const Job& job = core.job(id);
  const auto pairs_with = [&](const Condition& condition) {
    return condition.kind == DependencyKind::kAfterCorresponding && condition.job == partner.submission();
  };
  if (job.task_count() == 1 || !partner.array || !has_ended(partner.state)) return;
  if (std::ranges::none_of(job.dependencies.conditions, pairs_with)) return;
  const IndexSet paired = job.array->tasks.intersection(partner.array->tasks);
  if (!paired.empty()) core.split_job(id, paired);
}

// The goal's tasks may still share a record with others of their array.
bool leads_to(const ClusterState& state, const Dependencies& dependencies, const JobRef& goal) {
  std::set<std::pair<JobId, std::optional<std::uint32_t>>> seen;
  for (std::vector<const Dependencies*> open{&dependencies}; !open.empty();) {
    const Dependencies& next = *open.back();
    open.pop_back();
    for (const Condition& condition : next.conditions) {
      if (condition.verdict == Verdict::kFulfilled || !seen.emplace(condition.job, condition.task).second) continue;
      const bool means_goal = !condition.task || goal.tasks.empty() || goal.tasks.contains(*condition.task);
      for (const Job* record : targets_of(state, condition)) {
        if (record->id == goal.id && means_goal) return true;
        if (record->state == JobState::kPending) open.push_back(&record->dependencies);
      }
    }
  }
  return false;
}

}  // namespace

Result<> check_dependencies(const Core& core, Dependencies& dependencies, const std::optional<JobRef>& dependent) {
  const ClusterState& state = core.state();
  for (Condition& condition : dependencies.conditions) {
    if (condition.kind == DependencyKind::kSingleton) continue;
    if ((condition.task ? state.find_task(condition.job, *condition.task) : state.find(condition.job)) == nullptr) {
      const JobRef ref{.id = condition.job, .tasks = condition.task ? IndexSet(*condition.task) : IndexSet()};
      return fail(Errc::kBadValue, fmt::format("Job dependency problem: there is no job {}", format_job_ref(ref)),
                  "use the id that sbatch printed; --parsable prints it alone");
    }
    condition.whole_array = !condition.task && state.find_array(condition.job) != nullptr;
  }
  if (dependent && leads_to(state, dependencies, *dependent)) {
    return fail(Errc::kBadValue, "Circular job dependency: the job would wait for itself",
                "depend only on jobs that do not wait for this one");
  }
  return {};
}

std::optional<TimePoint> judge_dependencies(Core& core, JobId id) {
  const Job& job = core.job(id);
  Dependencies judged = job.dependencies;
  std::optional<TimePoint> next;
  for (Condition& condition : judged.conditions) {
    if (condition.verdict != Verdict::kFulfilled) judge(core, job, condition);
    if (condition.verdict != Verdict::kFulfilled) next = earliest(next, condition.due);
  }
  if (judged.conditions != job.dependencies.conditions) {
    core.change_job(id, [&](Job& changed) { changed.dependencies = std::move(judged); });
  }
  return next;
}

void split_for_ended_partners(Core& core, JobId id) {
  if (!core.job(id).array) return;
  const JobId submission = core.job(id).submission();
  for (const Condition& condition : std::vector(core.job(id).dependencies.conditions)) {
    if (condition.kind != DependencyKind::kAfterCorresponding) continue;
    for (const Job* partner : core.state().records_of(condition.job)) {
      for (const JobId group : std::set(core.state().find_array(submission)->groups)) {
        split_for_partner(core, group, *partner);
      }
    }
  }
}

void wake_dependents(Core& core, JobId id) {
  const Job& job = core.job(id);
  // Those that follow another task of the array are left alone, until the whole array has ended.
  const bool one_task = job.array && job.task_count() == 1 && !core.state().find_array(job.submission())->has_ended();
  const auto task = one_task ? std::optional(job.array->tasks.front()) : std::nullopt;
  for (const JobId target : std::set{job.id, job.submission()}) {
    for (const JobId dependent :
         core.relations().dependents_of(target, target == job.submission() ? task : std::nullopt)) {
      split_for_partner(core, dependent, job);
      core.unsettled.insert(dependent);
    }
  }
  wake_namesake(core, job);
}

void wake_namesake(Core& core, const Job& job) {
  const auto first = core.relations().first_namesake(job);
  if (!first) return;
  for (const JobId waiting : core.relations().singletons_of(core.job(*first).submission()))
    core.unsettled.insert(waiting);
}

}  // namespace muster::cluster
