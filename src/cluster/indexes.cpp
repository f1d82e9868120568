#include "cluster/indexes.h"

namespace muster::cluster {
namespace {

bool is_waiting(const Job& job) { return job.state == JobState::kPending; }

}  // namespace

void Relations::add(const Job& job) {
  if (has_ended(job.state)) return;
  namesakes_[{job.uid, job.spec->name}].emplace(is_waiting(job), job.submission(), job.id);
  unfinished_[job.uid] += job.task_count();
  (is_waiting(job) ? waiting_ : started_) += job.task_count();
  for (const Condition& condition : job.dependencies.conditions) {
    if (is_waiting(job) && condition.verdict != Verdict::kFulfilled) dependents_.insert(link_for(condition, job));
  }
}

void Relations::remove(const Job& job) {
  if (has_ended(job.state)) return;
  const auto named = namesakes_.find({job.uid, job.spec->name});
  named->second.erase({is_waiting(job), job.submission(), job.id});
  if (named->second.empty()) namesakes_.erase(named);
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
  const auto named = namesakes_.find({job.uid, job.spec->name});
  if (named == namesakes_.end()) return std::nullopt;
  return std::get<2>(*named->second.begin());
}

std::vector<JobId> Relations::records_of(Uid uid, Which which) const {
  std::vector<JobId> found;
  for (auto named = namesakes_.lower_bound({uid, ""}); named != namesakes_.end() && named->first.first == uid;
       ++named) {
    for (const auto& [waiting, submission, job] : named->second) {
      if (waiting && which == Which::kStarted) break;
      found.push_back(job);
    }
  }
  return found;
}

std::size_t Relations::unfinished_jobs_of(Uid uid) const {
  const auto found = unfinished_.find(uid);
  return found == unfinished_.end() ? 0 : found->second;
}

}  // namespace muster::cluster
