#include "cluster/indexes.h"

namespace muster::cluster {
namespace {

bool is_waiting(const Job& job) { return job.state == JobState::kPending; }

JobId target_of(const Condition& condition, const Job& job) {
  return condition.kind == DependencyKind::kSingleton ? job.submission() : condition.job;
}

}  // namespace

void Relations::add(const Job& job) {
  if (has_ended(job.state)) return;
  namesakes_[{job.uid, job.spec->name}].emplace(is_waiting(job), job.submission(), job.id);
  unfinished_[job.uid] += job.task_count();
  (is_waiting(job) ? waiting_ : started_) += job.task_count();
  for (const Condition& condition : job.dependencies.conditions) {
    if (is_waiting(job) && condition.verdict != Verdict::kFulfilled)
      dependents_.emplace(target_of(condition, job), job.id);
  }
}

void Relations::remove(const Job& job) {
  if (has_ended(job.state)) return;
  const auto named = namesakes_.find({job.uid, job.spec->name});
  named->second.erase({is_waiting(job), job.submission(), job.id});
  if (named->second.empty()) namesakes_.erase(named);
  if ((unfinished_[job.uid] -= job.task_count()) == 0) unfinished_.erase(job.uid);
  (is_waiting(job) ? waiting_ : started_) -= job.task_count();
  for (const Condition& condition : job.dependencies.conditions) dependents_.erase({target_of(condition, job), job.id});
}

std::vector<JobId> Relations::dependents_of(JobId target) const {
  std::vector<JobId> found;
  for (auto at = dependents_.lower_bound({target, {}}); at != dependents_.end() && at->first == target; ++at) {
    found.push_back(at->second);
  }
  return found;
}

std::optional<JobId> Relations::first_namesake(const Job& job) const {
  const auto named = namesakes_.find({job.uid, job.spec->name});
  if (named == namesakes_.end()) return std::nullopt;
  return std::get<2>(*named->second.begin());
}

std::size_t Relations::unfinished_jobs_of(Uid uid) const {
  const auto found = unfinished_.find(uid);
  return found == unfinished_.end() ? 0 : found->second;
}

}  // namespace muster::cluster
