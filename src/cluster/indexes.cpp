#include "cluster/indexes.h"

#include <algorithm>

namespace muster::cluster {
namespace {

bool is_waiting(const Job& job) { return job.state == JobState::kPending; }

std::uint32_t digest_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
}

}  // namespace

Relations::Turn Relations::Turn::of(const Job& job) {
  return {.uid = job.uid,
          .digest = digest_of(job.spec->name),
          .name = job.spec->name,
          .is_waiting = job.state == JobState::kPending,
          .submission = job.submission(),
          .job = job.id};
}

Relations::Relations(const std::map<JobId, Job>& jobs) {
  std::vector<Turn> turns;
  turns.reserve(jobs.size());
  for (const auto& [id, job] : jobs) {
    if (has_ended(job.state)) continue;
    turns.push_back(Turn::of(job));
    add_all_but_turn(job);
  }
  std::ranges::sort(turns);
  namesakes_.insert(turns.begin(), turns.end());
}

void Relations::add(const Job& job) {
  if (has_ended(job.state)) return;
  namesakes_.insert(Turn::of(job));
  add_all_but_turn(job);
}

void Relations::add_all_but_turn(const Job& job) {
  unfinished_[job.uid] += job.task_count();
  (is_waiting(job) ? waiting_ : started_) += job.task_count();
  for (const Condition& condition : job.dependencies.conditions) {
    if (is_waiting(job) && condition.verdict != Verdict::kFulfilled) dependents_.insert(link_for(condition, job));
  }
}

void Relations::remove(const Job& job) {
  if (has_ended(job.state)) return;
  namesakes_.erase(Turn::of(job));
  unfinished_[job.uid] -= job.task_count();
  if (unfinished_[job.uid] == 0) unfinished_.erase(job.uid);
  (is_waiting(job) ? waiting_ : started_) -= job.task_count();
  for (const Condition& condition : job.dependencies.conditions) dependents_.erase(link_for(condition, job));
}

Relations::Link Relations::link_for(const Condition& condition, const Job& job) {
  if (condition.kind == DependencyKind::kSingleton) return {job.submission(), kSingleton, job.id};
  const bool paired = condition.kind == DependencyKind::kAfterCorresponding && job.array && job.task_count() == 1;
  return {condition.job, condition.task.value_or(paired ? job.array->tasks.front() : kAnyTask), job.id};
}

void Relations::collect(JobId target, std::uint32_t first, std::uint32_t last, std::vector<JobId>& found) const {
  const auto end = dependents_.upper_bound({target, last, JobId{UINT64_MAX}});
  for (auto at = dependents_.lower_bound({target, first, {}}); at != end; ++at) found.push_back(std::get<2>(*at));
}

std::vector<JobId> Relations::dependents_of(JobId target, std::optional<std::uint32_t> task) const {
  std::vector<JobId> found;
  if (task) collect(target, *task, *task, found);
  collect(target, task ? kAnyTask : 0, kAnyTask, found);
  return found;
}

std::vector<JobId> Relations::singletons_of(JobId submission) const {
  std::vector<JobId> found;
  collect(submission, kSingleton, kSingleton, found);
  return found;
}

std::optional<JobId> Relations::first_namesake(const Job& job) const {
  const auto first =
      namesakes_.lower_bound({.uid = job.uid, .digest = digest_of(job.spec->name), .name = job.spec->name});
  if (first == namesakes_.end() || first->uid != job.uid || first->name != job.spec->name) return std::nullopt;
  return first->job;
}

std::vector<JobId> Relations::records_of(Uid uid, Which which) const {
  std::vector<const Turn*> turns;
  auto turn = namesakes_.lower_bound({.uid = uid});
  while (turn != namesakes_.end() && turn->uid == uid) {
    if (turn->is_waiting && which == Which::kStarted) {
      turn = namesakes_.upper_bound({.uid = uid,
                                     .digest = turn->digest,
                                     .name = turn->name,
                                     .is_waiting = true,
                                     .submission = JobId{UINT64_MAX}});
    } else {
      turns.push_back(&*turn++);
    }
  }
  std::ranges::stable_sort(turns, {}, &Turn::name);
  std::vector<JobId> found(turns.size());
  std::ranges::transform(turns, found.begin(), &Turn::job);
  return found;
}

std::size_t Relations::unfinished_jobs_of(Uid uid) const {
  const auto found = unfinished_.find(uid);
  return found == unfinished_.end() ? 0 : found->second;
}

}  // namespace muster::cluster
