#include "cluster/steps.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "cluster/access.h"
#include "cluster/hosts.h"
#include "cluster/lifecycle.h"
#include "cluster/spec_check.h"
#include "scheduler/step_placement.h"

namespace muster::cluster {
namespace {

// A host notices a broken connection sooner than the controller, whose verdict should come first.
constexpr Seconds kSilenceNoticed{15};

bool is_stopping(const Step& step) { return has_ended(step.outcome); }

bool runs_on(const Step& step, std::string_view host) {
  const HostShare* share = share_on(step.allocation, host);
  return share != nullptr && !share->released;
}

ExpectStep expect_order(const Core& core, const Step& step) {
  return {.step = step, .patience = patience_with_callers(core)};
}

Stop stop_order(const Step& step) {
  return {.attempt = step.attempt,
          .step = step.id,
          .cause = step.outcome == JobState::kTimeout ? StopCause::kTimeLimit : StopCause::kCancelled};
}

JobState final_state(const Step& step, const Job& job) {
  if (step.exit == kOutOfMemoryExit) return JobState::kOutOfMemory;
  if (is_stopping(step)) return step.outcome;
  const bool job_was_stopped =
      job.state == JobState::kCompleting && job.outcome != JobState::kCompleted && job.outcome != JobState::kFailed;
  if (job_was_stopped || step.exit.signal != 0) return JobState::kCancelled;
  return step.exit.succeeded() ? JobState::kCompleted : JobState::kFailed;
}

Result<const Job*> running_job(const Core& core, const Caller& caller, const JobRef& ref) {
  const Job* job = ref.tasks.empty() ? core.state().find(ref.id) : core.state().find_task(ref.id, ref.tasks.front());
  if (job == nullptr) return unknown_job(ref);
  if (caller.uid != job->uid && caller.uid != 0) {
    return fail(Errc::kDenied, "Access/permission denied", "only a job's owner and root may run steps in it");
  }
  if (job->state == JobState::kPending) return still_waiting();
  if (job->state == JobState::kSuspended) {
    return fail(Errc::kBusy, "Requested operation is presently disabled: the job is suspended",
                "wait until it resumes");
  }
  if (job->state != JobState::kRunning) return job_has_ended();
  if (job->steps_made >= limits::kStepsPerJob) {
    return fail(Errc::kTooLarge, fmt::format("Step limit reached for this job: {}", limits::kStepsPerJob),
                "let each step do more, or use an array");
  }
  return job;
}

StepCreated describe_step(const Core& core, const Job& job, Step step) {
  StepCreated created{.job = job, .step = std::move(step), .cluster = core.settings().name};
  for (const HostShare& share : created.step.allocation) {
    created.agents.push_back(core.inventory().find_host(share.host)->status.address);
  }
  return created;
}

}  // namespace

Seconds patience_with_callers(const Core& core) { return core.settings().host_lost_wait + kSilenceNoticed; }

Result<StepCreated> create_step(Core& core, const Caller& caller, const CreateStep& request) {
  MUSTER_ASSIGN(const Job* job, running_job(core, caller, request.job));
  MUSTER_TRY(check_step_spec(request.spec));
  const std::vector<const Step*> others = core.steps_of(job->id);
  for (const Step* other : others) {
    if (request.spec.token != 0 && other->spec.token == request.spec.token) return describe_step(core, *job, *other);
  }
  Step step{.attempt = job->key(),
            .id = StepId{job->steps_made},
            .spec = request.spec,
            .state = JobState::kRunning,
            .start_time = core.now(),
            .origin = caller.host};
  MUSTER_ASSIGN(step.allocation, place_step(step.spec, *job, others, core.inventory()));
  step.address = meeting_address(core, step.allocation);
  core.change_job(job->id, [](Job& changed) { ++changed.steps_made; });
  core.put_step(step);
  send_to_hosts(core, step.allocation, expect_order(core, step));

  return describe_step(core, *job, std::move(step));
}

void stop_step(Core& core, const Step& step, JobState outcome) {
  Step stopped = step;
  stopped.outcome = outcome;
  send_to_hosts(core, stopped.allocation, stop_order(stopped));
  core.put_step(std::move(stopped));
}

std::optional<TimePoint> enforce_step_limits(Core& core, const Job& job) {
  std::optional<TimePoint> next;
  for (const Step* step : core.steps_of(job.id)) {
    if (step->spec.time_limit.value_or(kUnlimited) == kUnlimited || is_stopping(*step)) continue;
    const TimePoint limit = step->start_time + *step->spec.time_limit;
    if (limit <= core.now()) {
      stop_step(core, *step, JobState::kTimeout);
    } else {
      next = earliest(next, limit);
    }
  }
  return next;
}

void step_ended(Core& core, const std::string& host, const StepEnded& report) {
  const Step* running = core.find_step(report.attempt, report.step);
  if (running == nullptr || !runs_on(*running, host)) return;
  Step step = *running;
  std::ranges::find(step.allocation, host, &HostShare::host)->released = true;
  step.exit =
      report.out_of_memory || step.exit == kOutOfMemoryExit ? kOutOfMemoryExit : worse_of(step.exit, report.exit);
  step.usage.add(report.usage);
  if (report.abandoned && !is_stopping(step)) {
    step.outcome = JobState::kCancelled;
    send_to_hosts(core, step.allocation, stop_order(step));
  }
  if (std::ranges::all_of(step.allocation, &HostShare::released)) {
    const Job& job = core.job(step.attempt.job);
    step.state = final_state(step, job);
    step.end_time = step.id == StepId::kBatch ? job.end_time.value_or(core.now()) : core.now();
    if (step.id != StepId::kBatch && worse_of(job.worst_step_exit, step.exit) != job.worst_step_exit) {
      core.change_job(job.id, [&](Job& changed) { changed.worst_step_exit = step.exit; });
    }
    if (step.spec.is_only_step && !is_stopping(step))
      core.change_job(job.id, [&](Job& changed) { changed.only_step_exit = step.exit; });
  }
  core.put_step(std::move(step));
}

void begin_batch_step(Core& core, const Job& job) {
  Step step{.attempt = job.key(),
            .id = StepId::kBatch,
            .spec = {.name = "batch"},
            .allocation = {job.allocation.front()},
            .state = JobState::kRunning,
            .start_time = core.now()};
  step.allocation.front().tasks = 1;
  core.put_step(std::move(step));
}

void end_steps_on_host(Core& core, const Job& job, const std::string& host, const AttemptEnded& report) {
  for (const Step* step : core.steps_of(job.id)) {
    StepEnded ended{.attempt = step->attempt, .step = step->id, .abandoned = true};
    if (step->id == StepId::kBatch && report.fate != AttemptFate::kLost) {
      ended = {.attempt = step->attempt,
               .step = step->id,
               .exit = report.exit,
               .usage = report.usage,
               .out_of_memory = report.out_of_memory};
    }
    step_ended(core, host, ended);
  }
}

void remind_host_of_steps(Core& core, const Job& job, const std::string& host) {
  for (const Step* step : core.steps_of(job.id)) {
    if (step->id == StepId::kBatch || !runs_on(*step, host)) continue;
    core.send(host, expect_order(core, *step));
    if (is_stopping(*step)) core.send(host, stop_order(*step));
  }
}

}  // namespace muster::cluster
