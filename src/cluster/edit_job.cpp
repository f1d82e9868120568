#include "cluster/access.h"
#include "cluster/dependencies.h"
#include "cluster/entitlement.h"
#include "cluster/job_defaults.h"
#include "cluster/pilots.h"
#include "cluster/spec_check.h"
#include "cluster/submit.h"
#include "cluster/target.h"
#include "model/elastic.h"
#include "model/job_edit.h"

namespace muster::cluster {
namespace {

// A started job keeps its shape and its files, and whatever the policy has counted it under.
bool changes_only_what_a_started_job_may(const JobSpec& old, const EditableJob& edited, const Policy& policy) {
  const JobSpec& spec = edited.spec;
  const bool same_reservation = spec.recorded_value("reservation") == old.recorded_value("reservation");
  return spec.resources == old.resources && spec.begin == old.begin && spec.streams == old.streams &&
         spec.work_dir == old.work_dir && !edited.dependencies &&
         (policy.accounts.empty() || spec.account == old.account) && (policy.qos.empty() || spec.qos() == old.qos()) &&
         (same_reservation || (policy.reservations.empty() && !old.in_reservation));
}

// Whether the two differ in nothing that admission looks at.
bool asks_the_same(const JobSpec& a, const JobSpec& b) {
  return a.resources == b.resources && a.declines_gpus == b.declines_gpus && a.account == b.account &&
         a.qos() == b.qos() && a.recorded_value("reservation") == b.recorded_value("reservation") &&
         a.time_limit == b.time_limit && a.time_min == b.time_min && a.begin == b.begin && a.deadline == b.deadline;
}

Result<> check_rights(const Target& target, const JobSpec& spec) {
  const Job& job = target.job;
  if (spec.nice < job.spec->nice && spec.nice < 0) MUSTER_TRY(check_admin(target.caller, "set a negative Nice"));
  if (spec.priority != job.spec->priority && spec.priority > job.priority()) {
    MUSTER_TRY(check_admin(target.caller, "raise a job's Priority"));
  }
  if (spec.time_limit != job.spec->time_limit && spec.time_limit > job.whole_time_limit() &&
      job.state != JobState::kPending) {
    MUSTER_TRY(check_admin(target.caller, "give a started job more time"));
  }
  return {};
}

// The job with the edits made to what its owner asked for, and the defaults worked out afresh.
Result<Job> readmitted(const Target& target, const EditJob& request) {
  Job job = target.job;
  EditableJob edited{.spec = *job.spec, .time_limit = job.whole_time_limit()};
  forget_default_terms(edited.spec);
  forget_default_sizes(edited.spec);
  MUSTER_TRY(apply_edits(edited, request.edits, target.core.now()));
  if (!target.tasks.empty()) job.array->tasks = target.tasks;
  MUSTER_ASSIGN(const std::vector<std::string> warnings,
                admit_job(target.core, job, std::move(edited.spec), target.caller.admin, &target.job));
  for (const std::string& warning : warnings) target.warn(warning);
  if (const Resources& resources = job.spec->resources;
      resources.elasticity && resources.devices != target.job.spec->resources->devices)
    target.warn("that is the job's least size, so its range is now " + format_elastic_range(resources));
  return job;
}

void set_throttle(Core& core, const Job& job, std::uint32_t throttle) {
  if (job.array->throttle == throttle) return;
  for (const Job* record : core.state().records_of(job.submission())) {
    core.change_job(record->id, [&](Job& changed) { changed.array->throttle = throttle; });
  }
}

// `job` still has its old spec.
void follow_new_terms(const Core& core, Job& job, const JobSpec& spec, bool readmitted) {
  if (readmitted) job.problem.clear();
  if (job.elastic->chosen_gpus && spec.resources->devices != job.spec->resources->devices)
    job.elastic.edit().chosen_gpus.reset();
  if (!readmitted && spec.time_limit == job.spec->time_limit) return;
  const Seconds whole = expected_time_limit(core, spec);
  const Seconds left = whole == kUnlimited ? whole : std::max(whole - job.elastic->time_used, Seconds{1});
  if (left > job.time_limit) job.warned = false;
  job.time_limit = left;
  if (job.elastic->last_gpus != 0) job.elastic.edit().time_left = left;
}

Result<> check_edits(const Target& target, EditableJob& edited) {
  const Core& core = target.core;
  const Job& job = target.job;
  if (job.state != JobState::kPending && !changes_only_what_a_started_job_may(*job.spec, edited, core.policy())) {
    return wrong_state("Job is no longer pending execution", "requeue and hold it first, with `scontrol requeuehold`");
  }
  if (edited.array_throttle && !job.array) return wrong_state("the job is not an array", "leave out ArrayTaskThrottle");
  MUSTER_TRY(check_rights(target, edited.spec));
  if (is_active(job.state) && edited.spec.time_limit > job.whole_time_limit())
    MUSTER_TRY(check_pilots_last(core, job, *edited.spec.time_limit));
  if (!edited.dependencies) return {};
  return check_dependencies(core, *edited.dependencies, JobRef{.id = job.id, .tasks = target.tasks});
}

}  // namespace

Result<> edit_job(const Target& target, const EditJob& request) {
  Core& core = target.core;
  const Job& job = target.job;
  EditableJob edited{.spec = *job.spec, .time_limit = job.whole_time_limit()};
  MUSTER_TRY(apply_edits(edited, request.edits, core.now()));
  MUSTER_TRY(check_edits(target, edited));
  JobSpec& spec = edited.spec;
  const bool readmits = job.state == JobState::kPending && !asks_the_same(spec, *job.spec);
  Totals requested = job.requested;
  if (readmits) {
    MUSTER_ASSIGN(const Job admitted, readmitted(target, request));
    spec = *admitted.spec;
    requested = admitted.requested;
  } else {
    MUSTER_TRY(check_job_spec(spec));
    if (spec.time_limit != job.spec->time_limit) spec.defaulted.time_limit = false;
    for (std::string& warning : names_without_effect(core.policy(), spec, job.spec.get()))
      target.warn(std::move(warning));
  }

  const Job before = job;
  const JobId id = target.isolate();
  core.change_job(id, [&](Job& changed) {
    if (spec.priority == 0U) {
      spec.priority.reset();
      changed.hold = std::max(changed.hold, target.caller.admin ? Hold::kByAdmin : Hold::kByUser);
    }
    follow_new_terms(core, changed, spec, readmits);
    if (edited.dependencies) changed.dependencies = *edited.dependencies;
    changed.requested = requested;
    changed.spec = std::make_shared<const JobSpec>(std::move(spec));
  });
  if (edited.array_throttle) set_throttle(core, job, *edited.array_throttle);
  if (edited.dependencies) split_for_ended_partners(core, id);
  if (core.job(id).spec->name != before.spec->name) wake_namesake(core, before);
  return {};
}

}  // namespace muster::cluster
