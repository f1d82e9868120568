#include "cluster/access.h"
#include "cluster/dependencies.h"
#include "cluster/spec_check.h"
#include "cluster/submit.h"
#include "cluster/target.h"
#include "model/job_edit.h"

namespace muster::cluster {
namespace {

// A started job keeps its shape and its files.
bool changes_only_what_a_started_job_may(const JobSpec& old, const EditableJob& edited) {
  const JobSpec& spec = edited.spec;
  return spec.resources == old.resources && spec.begin == old.begin && spec.streams == old.streams &&
         spec.work_dir == old.work_dir && !edited.dependencies;
}

Result<> check_rights(const Target& target, const JobSpec& spec) {
  const Job& job = target.job;
  if (spec.nice < job.spec->nice && spec.nice < 0) MUSTER_TRY(check_admin(target.caller, "set a negative Nice"));
  if (spec.priority != job.spec->priority && spec.priority > job.priority()) {
    MUSTER_TRY(check_admin(target.caller, "raise a job's Priority"));
  }
  if (spec.time_limit != job.spec->time_limit && spec.time_limit > job.time_limit && job.state != JobState::kPending) {
    MUSTER_TRY(check_admin(target.caller, "give a started job more time"));
  }
  return {};
}

Result<Totals> readmit(const Target& target, JobSpec& spec) {
  const Job& job = target.job;
  if (job.state != JobState::kPending) {
    MUSTER_TRY(check_job_spec(spec));
    return job.requested;
  }
  // An admin may grant more time than the partition allows, and an owner's other edits do not take it back.
  const bool same_limit = spec.time_limit == job.spec->time_limit;
  const bool same_partitions = spec.resources.partitions == job.spec->resources.partitions;
  const bool granted = same_limit ? same_partitions : target.caller.admin;
  return admit_spec(target.core, spec, granted ? TimeLimit::kGranted : TimeLimit::kRequested);
}

void set_throttle(Core& core, const Job& job, std::uint32_t throttle) {
  if (job.array->throttle == throttle) return;
  for (const Job* record : core.state().records_of(job.submission())) {
    core.change_job(record->id, [&](Job& changed) { changed.array->throttle = throttle; });
  }
}

}  // namespace

Result<> edit_job(const Target& target, const EditJob& request) {
  Core& core = target.core;
  const Job& job = target.job;
  EditableJob edited{.spec = *job.spec, .time_limit = job.time_limit};
  MUSTER_TRY(apply_edits(edited, request.edits, core.now()));
  JobSpec& spec = edited.spec;
  if (job.state != JobState::kPending && !changes_only_what_a_started_job_may(*job.spec, edited)) {
    return wrong_state("Job is no longer pending execution", "requeue and hold it first, with `scontrol requeuehold`");
  }
  if (edited.array_throttle && !job.array) return wrong_state("the job is not an array", "leave out ArrayTaskThrottle");
  MUSTER_TRY(check_rights(target, spec));
  MUSTER_ASSIGN(const Totals requested, readmit(target, spec));
  if (edited.dependencies)
    MUSTER_TRY(check_dependencies(core, *edited.dependencies, JobRef{.id = job.id, .tasks = target.tasks}));

  const Job before = job;
  const JobId id = target.isolate();
  core.change_job(id, [&](Job& changed) {
    if (spec.priority == 0U) {
      spec.priority.reset();
      changed.hold = std::max(changed.hold, target.caller.admin ? Hold::kByAdmin : Hold::kByUser);
    }
    if (changed.state == JobState::kPending || spec.time_limit != before.spec->time_limit) {
      changed.time_limit = expected_time_limit(core, spec);
    }
    if (changed.time_limit > before.time_limit) changed.warned = false;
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
