#include "cluster/job_actions.h"

#include <algorithm>
#include <csignal>
#include <functional>

#include <fmt/core.h>

#include "cluster/access.h"
#include "cluster/lifecycle.h"
#include "cluster/resizing.h"
#include "cluster/review.h"
#include "cluster/spec_check.h"
#include "cluster/steps.h"
#include "cluster/target.h"
#include "scheduler/limit_check.h"
#include "scheduler/priority.h"

namespace muster::cluster {
namespace {

Result<> check_unfinished(const Job& job) {
  if (has_ended(job.state) || (job.state == JobState::kCompleting && job.outcome != JobState::kRequeued)) {
    return job_has_ended();
  }
  return {};
}

// Slurm has another phrase for a change that comes too late than for a signal.
Result<> check_changeable(const Job& job) {
  if (check_unfinished(job)) return {};
  return fail(Errc::kEnded, "Job has already finished", "sacct shows how it ended");
}

Result<> check_active(const Job& job) {
  if (job.state == JobState::kPending) return still_waiting();
  if (!is_active(job.state)) return job_has_ended();
  return {};
}

Result<const Step*> running_step(const Target& target) {
  if (const Step* step = target.core.find_step(target.job.key(), *target.step)) return step;
  if (std::to_underlying(*target.step) < target.job.steps_made) return job_has_ended();
  return fail(Errc::kNotFound, "Invalid job id specified", "`squeue --steps` lists the running steps");
}

Result<> act(const Target& /*target*/, std::monostate /*unknown*/) {
  return fail(Errc::kBadValue, "the controller does not know this action", "use the commands of its release");
}

Result<> act(const Target& target, CancelJob /*cancel*/) {
  MUSTER_TRY(check_unfinished(target.job));
  if (target.step && target.step != StepId::kBatch) {
    MUSTER_ASSIGN(const Step* step, running_step(target));
    stop_step(target.core, *step, JobState::kCancelled);
  } else {
    end_job(target.core, target.isolate(), {.outcome = JobState::kCancelled, .by = target.caller.uid});
  }
  return {};
}

Result<> act(const Target& target, const SignalJob& request) {
  const Job& job = target.job;
  MUSTER_TRY(check_signal(request.signal));
  // As in Slurm, KILL for a whole job is a cancellation, though here one without the wait.
  const bool cancels = request.signal == SIGKILL && !target.step && request.target != SignalTarget::kBatchShell;
  if (cancels) MUSTER_TRY(act(target, CancelJob{}));
  if (job.state == JobState::kPending && !cancels) return still_waiting();
  if (has_ended(job.state) && !cancels) return job_has_ended();
  if (job.state == JobState::kSuspended) {
    return wrong_state("Job can not be altered now, try again later: it is suspended", "an admin can resume it");
  }
  if (target.step) MUSTER_TRY(running_step(target));
  for (const HostShare& share : job.allocation) {
    if (cancels || share.released || target.core.is_connected(share.host)) continue;
    return fail(Errc::kBusy,
                fmt::format("Job can not be altered now, try again later: {} is not responding", share.host),
                "send the signal when sinfo shows the host again");
  }
  const bool to_script = target.step == StepId::kBatch;
  SendSignal order{.attempt = job.key(), .step = to_script ? std::nullopt : target.step, .signal = request.signal};
  order.target = to_script ? SignalTarget::kBatchShell : request.target;
  if (cancels) order.target = SignalTarget::kEverything;
  send_to_hosts(target.core, job.allocation, order);
  return {};
}

Hold hold_by(const Target& target, bool as_user) {
  if (!target.caller.admin) return std::max(target.job.hold, Hold::kByUser);
  return as_user ? Hold::kByUser : Hold::kByAdmin;
}

// Holding a started job takes effect if it is requeued.
Result<> act(const Target& target, const HoldJob& request) {
  MUSTER_TRY(check_changeable(target.job));
  target.change([hold = hold_by(target, request.as_user)](Job& job) { job.hold = hold; });
  return {};
}

Result<> act(const Target& target, ReleaseJob /*release*/) {
  MUSTER_TRY(check_changeable(target.job));
  if (target.job.hold == Hold::kByAdmin) MUSTER_TRY(check_admin(target.caller, "release a job that an admin held"));
  review_job(target.core, target.job.id);
  if (target.job.is_barred()) target.warn("it still cannot start: " + target.job.problem.str());
  if (target.job.hold != Hold::kNone) target.change([](Job& job) { job.hold = Hold::kNone; });
  return {};
}

Result<> act(const Target& target, const RequeueJob& request) {
  const Job& job = target.job;
  if (target.core.is_recalled(job)) return unknown_job({.id = job.id});
  if (job.spec->kind != JobKind::kBatch) {
    return wrong_state("Only batch jobs are accepted or processed", "run srun or salloc again");
  }
  if (!job.spec->requeue) {
    return wrong_state("Requested operation is presently disabled",
                       "the job has --no-requeue; `scontrol update JobId=ID Requeue=1` lifts that");
  }
  if (job.state == JobState::kPending) return still_waiting();
  if (has_ended(job.state)) MUSTER_TRY(check_limits(target.core.state(), job));
  const JobId id = target.isolate();
  if (has_ended(job.state)) {
    requeue_ended_job(target.core, id);
  } else {
    end_job(target.core, id, {.outcome = JobState::kRequeued});
  }
  if (request.hold) target.core.change_job(id, [](Job& held) { held.hold = std::max(held.hold, Hold::kByUser); });
  return {};
}

Result<> act(const Target& target, SuspendJob /*suspend*/) {
  MUSTER_TRY(check_admin(target.caller, "suspend a job"));
  MUSTER_TRY(check_active(target.job));
  if (target.job.state == JobState::kSuspended) return wrong_state("Job is not running", "it is suspended already");
  target.change([&](Job& job) {
    job.state = JobState::kSuspended;
    job.suspended_since = target.core.now();
  });
  send_to_hosts(target.core, target.job.allocation, SetSuspended{.attempt = target.job.key(), .suspended = true});
  return {};
}

Result<> act(const Target& target, ResumeJob /*resume*/) {
  MUSTER_TRY(check_admin(target.caller, "resume a job"));
  MUSTER_TRY(check_active(target.job));
  if (target.job.state != JobState::kSuspended) return wrong_state("Job is not suspended", "it is running already");
  for (const HostShare& share : target.job.allocation) {
    if (share.released || share.cpus <= target.core.inventory().find_host(share.host)->free.cpus) continue;
    return fail(Errc::kBusy, fmt::format("Requested nodes are busy: other jobs now have its CPUs on {}", share.host),
                fmt::format("suspend or wait for those that `squeue -w {}` lists", share.host));
  }
  target.change([&](Job& job) {
    job.state = JobState::kRunning;
    job.suspended_for += target.core.now() - *std::exchange(job.suspended_since, std::nullopt);
  });
  send_to_hosts(target.core, target.job.allocation, SetSuspended{.attempt = target.job.key()});
  return {};
}

// The owner's other jobs step back, so that nobody else's are overtaken.
Result<> act(const Target& target, PromoteJob /*promote*/) {
  if (target.job.state != JobState::kPending) {
    return wrong_state("Job is no longer pending execution", "only a waiting job can be moved up");
  }
  if (target.job.hold != Hold::kNone) return wrong_state("Job is held", "release it first");
  const Job& job = target.core.job(target.isolate());
  const Core& core = target.core;
  const FairShare fair_share(core.state(), core.now());
  const auto priority = [&](const Job& of) {
    return std::int64_t{sum_of(priority_parts(of, fair_share, core.policy(), core.now()))};
  };
  for (const auto& [id, other] : core.state().jobs()) {
    if (other.uid != job.uid || other.state != JobState::kPending || id == job.id) continue;
    if (priority(other) < priority(job) && !other.booking) continue;
    Job demoted = other;
    JobSpec spec = *other.spec;
    spec.priority.reset();
    demoted.spec = std::make_shared<const JobSpec>(spec);
    // By two, since each has its points for age rounded.
    const std::int64_t nice = spec.nice + std::max<std::int64_t>(priority(demoted) - priority(job), 0) + 2;
    spec.nice = static_cast<std::int32_t>(std::min<std::int64_t>(nice, INT32_MAX));
    target.core.change_job(id, [&](Job& changed) { changed.spec = std::make_shared<const JobSpec>(std::move(spec)); });
  }
  return {};
}

Result<> act(const Target& target, const EditJob& request) {
  MUSTER_TRY(check_changeable(target.job));
  return edit_job(target, request);
}

Result<> act(const Target& target, const ResizeJob& request) {
  MUSTER_TRY(check_changeable(target.job));
  return resize_job(target, request);
}

class Actions {
 public:
  Actions(Core& core, const Caller& caller, const ChangeJobs& request)
      : core_(core), caller_(caller), request_(request) {}

  JobsChanged run() {
    for (const JobRef& ref : request_.filter.jobs) apply_to_named(ref);
    if (request_.filter.jobs.empty()) apply_to_matching();
    std::ranges::copy_n(warnings_.begin(), std::min(std::ssize(warnings_), kMostWarnings),
                        std::back_inserter(result_.warnings));
    return std::move(result_);
  }

 private:
  // Enough for any list of ids that a command line can hold, and it keeps the answer within a message.
  static constexpr std::size_t kMostListed = 50'000;
  static constexpr std::ptrdiff_t kMostWarnings = 20;

  void apply_to_matching() {
    const std::map<JobId, Job>& jobs = core_.state().jobs();
    // A task that is cancelled splits its aftercorr partners off into new records, which must be cancelled too.
    const bool cancels = std::holds_alternative<CancelJob>(request_.action);
    const JobId first_new = core_.next_job_id();
    for (auto entry = jobs.begin(); entry != jobs.end() && (cancels || entry->first < first_new); ++entry) {
      const Job& job = entry->second;
      if (check_unfinished(job) && (caller_.admin || job.uid == caller_.uid)) apply(job, {});
    }
  }

  void apply_to_named(const JobRef& ref) {
    std::vector<const Job*> records;
    if (ref.tasks.size() != 1) {
      records = core_.state().records_of(ref.id);
      std::erase_if(records, [&](const Job* job) { return !refers_to(ref, *job); });
    } else if (const Job* task = core_.state().find_task(ref.id, ref.tasks.front())) {
      records.push_back(task);
    }
    note_unknown(ref, records);

    // An array's finished tasks are no obstacle to acting on the rest of it.
    const auto unfinished = [](const Job* job) { return check_unfinished(*job).has_value(); };
    if (!std::holds_alternative<RequeueJob>(request_.action) && std::ranges::any_of(records, unfinished)) {
      std::erase_if(records, std::not_fn(unfinished));
    }
    for (const Job* job : records) apply(*job, ref);
  }

  void note_unknown(JobRef ref, std::span<const Job* const> records) {
    if (!records.empty()) {
      std::vector<std::uint32_t> unknown = ref.tasks.indices();
      std::erase_if(unknown, [&](std::uint32_t task) { return core_.state().find_task(ref.id, task) != nullptr; });
      if (unknown.empty()) return;
      ref.tasks = IndexSet(std::move(unknown));
    }
    note_failure(format_job_ref(ref), unknown_job(ref).error());
  }

  void apply(const Job& job, const JobRef& ref) {
    if (!request_.filter.admits(job)) return;
    Target target{.core = core_, .caller = caller_, .job = job, .step = ref.step, .warnings = &warnings_};
    if (!ref.tasks.empty()) target.tasks = job.array->tasks.intersection(ref.tasks);
    JobRef shown{.id = job.submission(), .tasks = target.tasks, .step = ref.step};
    if (job.array && target.tasks.empty()) shown.tasks = job.array->tasks;

    Result<> outcome = check_owner(caller_, job);
    if (outcome) outcome = std::visit([&](const auto& action) { return act(target, action); }, request_.action);
    if (!outcome) {
      note_failure(format_job_ref(shown), std::move(outcome).error());
    } else if (result_.changed.size() < kMostListed) {
      result_.changed.push_back(format_job_ref(shown));
    }
  }

  void note_failure(std::string job, Error error) {
    if (result_.failures.size() < kMostListed / 10) result_.failures.push_back({std::move(job), std::move(error)});
  }

  Core& core_;
  const Caller& caller_;
  const ChangeJobs& request_;
  JobsChanged result_;
  std::set<std::string> warnings_;
};

}  // namespace

Result<JobsChanged> change_jobs(Core& core, const Caller& caller, const ChangeJobs& request) {
  const std::vector<Uid>& users = request.filter.users;
  if (request.filter.jobs.empty() && std::ranges::any_of(users, [&](Uid uid) { return uid != caller.uid; })) {
    MUSTER_TRY(check_admin(caller, "act on another user's jobs"));
  }
  return Actions(core, caller, request).run();
}

Result<> finish_job(Core& core, const Caller& caller, const FinishJob& request) {
  const Job* job = core.state().find(request.job);
  if (job == nullptr) return unknown_job({.id = request.job});
  MUSTER_TRY(check_owner(caller, *job));
  if (job->spec->kind == JobKind::kBatch) return wrong_state("a batch job ends with its script", "use scancel");
  if (job->state == JobState::kPending) {
    end_job(core, job->id, {.outcome = JobState::kCancelled, .by = job->uid});
  } else if (is_active(job->state)) {
    end_job(core, job->id, ending_for(request.exit));
  }
  return {};
}

void abandon_job(Core& core, JobId id) {
  const Job* job = core.state().find(id);
  if (job == nullptr || !check_unfinished(*job) || job->spec->kind == JobKind::kBatch) return;
  if (job->spec->kind == JobKind::kDetached && job->state != JobState::kPending) return;
  end_job(
      core, id,
      job->only_step_exit ? ending_for(*job->only_step_exit) : Ending{.outcome = JobState::kCancelled, .by = job->uid});
}

}  // namespace muster::cluster
