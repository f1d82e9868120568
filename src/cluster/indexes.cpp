#include "cluster/indexes.h"

#include <algorithm>

namespace muster::cluster {
namespace {

bool is_waiting(const Job& job) { return job.state == JobState::kPending; }

bool is_singleton(const Job& job) {
  return std::ranges::count(job.dependencies.conditions, DependencyKind::kSingleton, &Condition::kind) > 0;
}

std::uint32_t digest_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
}

}  // namespace

Relations::Turn Relations::Turn::of(const Job& job) {
  return {.digest = digest_of(job.spec->name),
          .name = job.spec->name,
          .is_waiting = job.state == JobState::kPending,
          .submission = job.submission(),
          .job = job.id};
}

bool Relations::Owner::operator==(const Owner& other) const {
  return std::tie(waiting, started, tasks) == std::tie(other.waiting, other.started, other.tasks) &&
         (!turns || !other.turns || turns == other.turns);
}

void Relations::add(const Job& job, const ClusterState& jobs) {
  if (has_ended(job.state)) return;
  Owner& owner = owners_[job.uid];
  if (!owner.turns && is_singleton(job)) {
    owner.turns.emplace();
    for (const JobId id : records_of(job.uid, Which::kUnfinished)) owner.turns->insert(Turn::of(jobs.job(id)));
  }
  if (owner.turns) owner.turns->insert(Turn::of(job));
  (is_waiting(job) ? owner.waiting : owner.started).insert(job.id);
  owner.tasks += job.task_count();
  (is_waiting(job) ? waiting_ : started_) += job.task_count();
  for (const Condition& condition : job.dependencies.conditions) {
    if (is_waiting(job) && condition.verdict != Verdict::kFulfilled) dependents_.insert(link_for(condition, job));
  }
}

void Relations::remove(const Job& job) {
  if (has_ended(job.state)) return;
  Owner& owner = owners_.at(job.uid);
  if (owner.turns) owner.turns->erase(Turn::of(job));
  (is_waiting(job) ? owner.waiting : owner.started).erase(job.id);
  owner.tasks -= job.task_count();
  if (owner.tasks == 0) owners_.erase(job.uid);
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
  const auto owner = owners_.find(job.uid);
  if (owner == owners_.end() || !owner->second.turns) return std::nullopt;
  const std::set<Turn>& turns = *owner->second.turns;
  const auto first = turns.lower_bound({.digest = digest_of(job.spec->name), .name = job.spec->name});
  if (first == turns.end() || first->name != job.spec->name) return std::nullopt;
  return first->job;
}

std::vector<JobId> Relations::records_of(Uid uid, Which which) const {
  const auto owner = owners_.find(uid);
  if (owner == owners_.end()) return {};
  std::vector<JobId> found(owner->second.started.begin(), owner->second.started.end());
  if (which == Which::kUnfinished) std::ranges::copy(owner->second.waiting, std::back_inserter(found));
  return found;
}

std::size_t Relations::unfinished_jobs_of(Uid uid) const {
  const auto owner = owners_.find(uid);
  return owner == owners_.end() ? 0 : owner->second.tasks;
}

}  // namespace muster::cluster
