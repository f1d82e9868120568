#include "cluster/lifecycle.h"

#include <algorithm>

#include <fmt/core.h>

#include "cluster/announcements.h"
#include "cluster/dependencies.h"
#include "cluster/hosts.h"
#include "cluster/notice_text.h"
#include "cluster/resizing.h"
#include "cluster/review.h"
#include "cluster/steps.h"
#include "model/elastic.h"

namespace muster::cluster {
namespace {

// A job that takes its supervisor down with it must not go round for ever.
constexpr std::uint32_t kMostLosses = 20;

bool is_loss(Reason reason) {
  return reason == Reason::kNodeDown || reason == Reason::kDeviceFailure || reason == Reason::kIdleDevices;
}

bool runs_script_on(const Job& job, std::string_view host) {
  return job.spec->kind == JobKind::kBatch && job.allocation.front().host == host;
}

Launch launch_order(const Core& core, const Job& job, std::string_view host) {
  Launch launch{.job = job,
                .cluster = core.settings().name,
                .kill_wait = core.settings().kill_wait,
                .setup = core.settings().jobs,
                .host_cpus = core.inventory().find_host(host)->config.cpus};
  if (runs_script_on(job, host)) launch.payload.emplace();
  return launch;
}

std::string detail_of(const Core& core, const Job& job, StopCause cause) {
  if (cause == StopCause::kResized) return "the job is being resized, " + purpose_of(*job.elastic->resize);
  return cause == StopCause::kPreempted ? eviction_text(core, *job.eviction) : "";
}

Stop stop_order(const Core& core, const Job& job) {
  const auto cause = [&] {
    if (job.end_reason == Reason::kNodeDown) return StopCause::kHostFailure;
    if (job.end_reason == Reason::kDeviceFailure) return StopCause::kDeviceFailure;
    if (job.end_reason == Reason::kIdleDevices) return StopCause::kIdleDevices;
    if (job.end_reason == Reason::kPreempted) return StopCause::kPreempted;
    if (job.end_reason == Reason::kResized) return StopCause::kResized;
    if (job.end_reason == Reason::kTimeLimit) return StopCause::kTimeLimit;
    if (job.outcome == JobState::kRequeued) return StopCause::kRequeued;
    return job.outcome == JobState::kCancelled ? StopCause::kCancelled : StopCause::kFinished;
  };
  Stop order{.attempt = job.key(), .cause = cause()};
  order.detail = detail_of(core, job, order.cause);
  const auto until = [&](TimePoint deadline) {
    return std::max(std::chrono::ceil<Seconds>(deadline - core.now()), Seconds{0});
  };
  // One with a --signal of its own has had its grace period already.
  if (order.cause == StopCause::kPreempted && !job.spec->warning) order.wait = until(job.eviction->deadline);
  if (order.cause == StopCause::kResized) order.wait = until(job.elastic->resize->deadline);
  return order;
}

ForetellStop foretelling(const Core& core, const Job& job, StopCause cause, Milliseconds left) {
  return {.attempt = job.key(),
          .cause = cause,
          .left = std::max(std::chrono::ceil<Seconds>(left), Seconds{0}),
          .detail = detail_of(core, job, cause)};
}

JobState outcome_of_preemption(const Core& core, const Job& job) {
  const Partition* partition = core.inventory().find_partition(job.partition);
  const bool cancels = partition != nullptr && partition->config.policy.preemption == Preemption::kCancel;
  return !cancels && may_run_again(job) ? JobState::kRequeued : JobState::kPreempted;
}

JobState outcome_of_timeout(const Job& job) {
  return job.timeouts < job.spec->timeout_requeues && may_run_again(job) ? JobState::kRequeued : JobState::kTimeout;
}

// A job that has been told to stop may exit with any status once it has saved its work, and is not finished for that.
Ending mind_notice(const Core& core, const Job& job, Ending ending) {
  const bool by_itself = ending.outcome == JobState::kCompleted || ending.outcome == JobState::kFailed;
  if (!by_itself || !is_active(job.state)) return ending;
  if (job.eviction && ending.time.value_or(job.eviction->time) >= job.eviction->time) {
    ending.outcome = outcome_of_preemption(core, job);
    ending.reason = Reason::kPreempted;
  } else if (const auto& resize = job.elastic->resize; resize && ending.time.value_or(resize->time) >= resize->time) {
    ending.outcome = JobState::kRequeued;
    ending.reason = Reason::kResized;
  } else if (job.warned && ending.outcome == JobState::kFailed && job.spec->timeout_requeues > 0) {
    ending.outcome = outcome_of_timeout(job);
    ending.reason = Reason::kTimeLimit;
  }
  return ending;
}

Ending ending_of_script(const AttemptEnded& report) {
  Ending ending = ending_for(report.out_of_memory ? kOutOfMemoryExit : report.exit);
  ending.time = report.time;
  if (report.fate == AttemptFate::kLaunchFailed) {
    ending.outcome = JobState::kFailed;
    ending.reason = Reason::kLaunchFailure;
  }
  return ending;
}

void record_ending(Job& job, const Ending& ending, TimePoint now) {
  job.outcome = ending.outcome;
  job.end_reason = ending.reason;
  job.cancelled_by = ending.by;
  job.exit = ending.exit.value_or(job.exit);
  // A script or srun that fails because a step was killed for memory shows only the echo of that.
  if (job.outcome == JobState::kFailed && (job.exit == kOutOfMemoryExit || job.worst_step_exit == kOutOfMemoryExit)) {
    job.outcome = JobState::kOutOfMemory;
    job.end_reason = Reason::kOutOfMemory;
    job.exit = kOutOfMemoryExit;
  }
  // Hosts' clocks differ, so a reported time is kept between the start and now.
  job.end_time = std::max(std::min(ending.time.value_or(now), now), job.start_time.value_or(TimePoint{}));
}

void finish_if_released(Core& core, JobId id) {
  const Job& job = core.job(id);
  if (job.state != JobState::kCompleting || !std::ranges::all_of(job.allocation, &HostShare::released)) return;
  core.change_job(id, [&](Job& ended) {
    if (keeps_core(ended) && time_left_of(ended, core.now()).value_or(kUnlimited) <= Seconds{0}) {
      ended.outcome = outcome_of_timeout(ended);
      ended.end_reason = Reason::kTimeLimit;
    }
    ended.state = ended.outcome;
  });
  if (job.end_reason != Reason::kResized) announce(core, Occasion::kEnded, job);
  if (job.state == JobState::kRequeued) {
    requeue_ended_job(core, id);
  } else {
    wake_dependents(core, id);
  }
}

void take_script_result(Core& core, const Job& job, const AttemptEnded& report) {
  // The limit can pass while a daemon is down, after the script has in fact ended in time.
  const bool ended_in_time = job.state == JobState::kCompleting && job.end_reason == Reason::kTimeLimit &&
                             report.time && job.end_time >= job.start_time.value() + job.time_limit &&
                             *report.time < *job.start_time + job.suspended_for + job.time_limit;
  if (is_active(job.state)) {
    end_job(core, job.id, ending_of_script(report));
  } else if (ended_in_time) {
    core.change_job(job.id, [&](Job& changed) { record_ending(changed, ending_of_script(report), core.now()); });
  } else if (job.outcome != JobState::kOutOfMemory) {
    core.change_job(job.id, [&](Job& changed) { changed.exit = report.exit; });
  }
}

}  // namespace

Ending ending_for(ExitStatus exit) {
  if (exit.succeeded()) return {.outcome = JobState::kCompleted, .exit = exit};
  const Reason reason = exit.signal != 0 ? Reason::kRaisedSignal : Reason::kNonZeroExitCode;
  return {.outcome = JobState::kFailed, .reason = reason, .exit = exit};
}

void send_to_hosts(Core& core, const Allocation& allocation, const Order& order) {
  for (const HostShare& share : allocation) {
    if (!share.released) core.send(share.host, order);
  }
}

JobId isolate_first_task(Core& core, JobId id) {
  const Job& record = core.job(id);
  if (record.booking) core.change_job(id, [](Job& job) { job.booking.reset(); });
  return record.array ? core.split_job(id, IndexSet(record.array->tasks.front())) : id;
}

JobId start_job(Core& core, Start start) {
  const JobId id = isolate_first_task(core, start.job);
  core.change_job(id, [&](Job& job) {
    job.state = JobState::kRunning;
    job.start_time = core.now();
    job.time_limit = start.time_limit;
    job.known_priority = start.priority;
    job.partition = std::move(start.partition);
    job.allocation = std::move(start.allocation);
    if (job.spec->resources->elasticity) job.elastic.edit().core = job.allocation;
  });
  return id;
}

void launch_job(Core& core, JobId id) {
  const Job& job = core.job(id);
  if (std::string address = meeting_address(core, job.allocation); !address.empty())
    core.change_job(id, [&](Job& changed) { changed.address = std::move(address); });
  if (job.spec->kind == JobKind::kBatch) begin_batch_step(core, job);
  for (const HostShare& share : job.allocation) core.send(share.host, launch_order(core, job, share.host));
  if (job.elastic->last_gpus == 0) announce(core, Occasion::kStarted, job);
  wake_dependents(core, id);
}

void send_warning(Core& core, const Job& job, StopCause cause, TimePoint stop_time) {
  const Warning& warning = *job.spec->warning;
  send_to_hosts(core, job.allocation, foretelling(core, job, cause, stop_time - core.now()));
  const SignalTarget target = warning.batch_only ? SignalTarget::kBatchShell : SignalTarget::kSteps;
  send_to_hosts(core, job.allocation, SendSignal{.attempt = job.key(), .signal = warning.signal, .target = target});
  core.change_job(job.id, [](Job& changed) { changed.warned = true; });
}

void preempt_job(Core& core, JobId id, const Eviction& eviction) {
  const Job& job = core.job(id);
  core.change_job(id, [&](Job& changed) { changed.eviction = eviction; });
  announce(core, Occasion::kPreempted, job);
  if (job.spec->warning && job.state == JobState::kRunning) {
    send_warning(core, job, StopCause::kPreempted, eviction.deadline);
  } else {
    end_preempted_job(core, id);
  }
}

void end_preempted_job(Core& core, JobId id) {
  end_job(core, id, {.outcome = outcome_of_preemption(core, core.job(id)), .reason = Reason::kPreempted});
}

void end_job_at_time_limit(Core& core, JobId id) {
  end_job(core, id, {.outcome = outcome_of_timeout(core.job(id)), .reason = Reason::kTimeLimit});
}

void end_job(Core& core, JobId id, const Ending& given) {
  const Job& job = core.job(id);
  const Ending ending = mind_notice(core, job, given);
  const bool was_active = is_active(job.state);
  if (job.state == JobState::kSuspended) send_to_hosts(core, job.allocation, SetSuspended{.attempt = job.key()});
  core.idleness.erase(id);
  const bool already_stopping = job.state == JobState::kCompleting;
  core.change_job(id, [&](Job& changed) {
    changed.state = JobState::kCompleting;
    record_ending(changed, ending, core.now());
  });
  if (was_active) core.charge_for(job);
  if (!already_stopping) send_to_hosts(core, job.allocation, stop_order(core, job));
  finish_if_released(core, id);
}

void requeue_ended_job(Core& core, JobId id) {
  Job earlier = core.job(id);
  const ElasticRun elastic = elastic_run_after(earlier, core.now());
  const Booking its_core{.time = core.now(), .partition = earlier.partition, .allocation = earlier.elastic->core};
  if (earlier.end_reason == Reason::kResized) earlier.state = earlier.outcome = JobState::kResizing;
  core.keep_earlier_attempt(std::move(earlier));
  core.change_job(id, [&](Job& job) {
    job = Job{.id = job.id,
              .attempt = job.attempt + 1,
              .uid = job.uid,
              .gid = job.gid,
              .spec = job.spec,
              .array = job.array,
              .requested = job.requested,
              .dependencies = job.start_time ? Dependencies{} : job.dependencies,
              .hold = job.hold,
              .submit_time = core.now(),
              .time_limit = job.start_time ? job.spec->time_limit.value_or(job.time_limit) : job.time_limit,
              .losses = job.losses + (is_loss(job.end_reason) ? 1 : 0),
              .timeouts = job.timeouts + (job.end_reason == Reason::kTimeLimit ? 1 : 0),
              .resumed = job.eviction || (job.warned && job.spec->timeout_requeues > 0) ||
                         (job.end_reason == Reason::kTimeLimit && job.state == JobState::kRequeued) ||
                         elastic.last_gpus != 0,
              .elastic = job.spec->resources->elasticity ? Shared(elastic) : Shared<ElasticRun>()};
    if (elastic.time_left) job.time_limit = *elastic.time_left;
  });
  review_job(core, id);
  if (const Job& job = core.job(id); elastic.last_gpus != 0 && job.hold == Hold::kNone && !job.is_barred()) {
    core.change_job(id, [&](Job& changed) {
      changed.eligible_time = core.now();
      changed.booking = its_core;
    });
  }
  wake_dependents(core, id);
}

void take_early_result(Core& core, const std::string& host, const AttemptEnded& report) {
  const Job& job = core.job(report.attempt.job);
  if (!runs_script_on(job, host)) return;
  for (const StepEnded& step : report.steps) step_ended(core, host, step);
  take_script_result(core, job, report);
  end_steps_on_host(core, job, host, report);
}

void release_host(Core& core, const std::string& host, const AttemptEnded& report) {
  const JobId id = report.attempt.job;
  const Job& job = core.job(id);
  for (const StepEnded& step : report.steps) step_ended(core, host, step);

  // The share is let go last, since that may finish the job or begin its next attempt.
  const bool has_result = runs_script_on(job, host) && report.fate != AttemptFate::kLost;
  if (has_result) {
    take_script_result(core, job, report);
  } else if (is_active(job.state)) {
    fail_for_host(core, id, host);
  } else if (report.fate == AttemptFate::kLost && job.outcome == JobState::kFailed &&
             carries_on(job, Reason::kNodeDown) && may_run_again(job)) {
    // Its other ranks missed this host before the controller did.
    core.change_job(id, [](Job& changed) {
      changed.outcome = JobState::kRequeued;
      changed.end_reason = Reason::kNodeDown;
    });
  }
  end_steps_on_host(core, job, host, report);
  core.change_job(id, [&](Job& changed) {
    std::ranges::find(changed.allocation, host, &HostShare::host)->released = true;
    if (changed.problem.empty() && !report.problem.empty()) changed.problem = host + ": " + report.problem;
  });
  finish_if_released(core, id);
}

void fail_for_host(Core& core, JobId id, std::string_view host) {
  const Job& job = core.job(id);
  const auto holds_another = [&](const HostShare& share) { return !share.released && share.host != host; };
  if (job.spec->survive_host_loss && !carries_on(job, Reason::kNodeDown) && !runs_script_on(job, host) &&
      std::ranges::any_of(job.allocation, holds_another)) {
    core.send(std::string(host), Stop{.attempt = job.key(), .cause = StopCause::kHostFailure});
    return;
  }
  end_job(core, id,
          {.outcome = may_run_again(job) ? JobState::kRequeued : JobState::kNodeFail, .reason = Reason::kNodeDown});
}

void fail_for_device(Core& core, JobId id, const std::string& cause) {
  const Job& job = core.job(id);
  core.send(job.allocation.front().host, Notify{.attempt = job.key(), .text = cause});
  core.change_job(id, [&](Job& changed) { changed.problem = cause; });
  end_job(
      core, id,
      {.outcome = may_run_again(job) ? JobState::kRequeued : JobState::kNodeFail, .reason = Reason::kDeviceFailure});
}

bool asks_for_devices(const Job& job) { return !job.spec->resources->devices.empty(); }

bool may_run_again(const Job& job) {
  return job.spec->kind == JobKind::kBatch && job.spec->requeue && job.losses < kMostLosses;
}

void remind_host(Core& core, const Job& job, const std::string& host, bool launch) {
  if (launch) core.send(host, launch_order(core, job, host));
  core.send(host, SetSuspended{.attempt = job.key(), .suspended = job.state == JobState::kSuspended});
  remind_host_of_steps(core, job, host);
  if (job.eviction && is_active(job.state))
    core.send(host, foretelling(core, job, StopCause::kPreempted, job.eviction->deadline - core.now()));
  if (job.elastic->resize && is_active(job.state))
    core.send(host, foretelling(core, job, StopCause::kResized, job.elastic->resize->deadline - core.now()));
  if (job.state == JobState::kCompleting) core.send(host, stop_order(core, job));
}

}  // namespace muster::cluster
