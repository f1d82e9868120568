#include "cluster/advance.h"

#include <algorithm>

#include "cluster/announcements.h"
#include "cluster/dependencies.h"
#include "cluster/hosts.h"
#include "cluster/lifecycle.h"
#include "cluster/petitions.h"
#include "cluster/reservations.h"
#include "cluster/resizing.h"
#include "cluster/steps.h"

// Each settle_ function does what is due for one job, and returns when something next will be. A change that it
// makes puts the job back among the unsettled ones.
namespace muster::cluster {
namespace {

std::optional<TimePoint> settle_waiting(Core& core, const Job& job) {
  const Verdict earlier_verdict = job.dependencies.verdict();
  std::optional<TimePoint> next = judge_dependencies(core, job.id);
  const Verdict verdict = job.dependencies.verdict();
  if (verdict == Verdict::kFailed && earlier_verdict != verdict) announce(core, Occasion::kDependencyFailed, job);
  // Nobody would come back for an srun that can never start.
  const bool gives_up = job.spec->kill_on_invalid_dependency || job.spec->kind != JobKind::kBatch;
  if (verdict == Verdict::kFailed && gives_up) {
    end_job(core, job.id, {.outcome = JobState::kCancelled, .reason = Reason::kDependency});
    return std::nullopt;
  }
  if (const auto last = job.last_chance()) {
    if (*last < core.now()) {
      end_job(core, job.id,
              {.outcome = JobState::kDeadline, .reason = Reason::kDeadline, .exit = ExitStatus{.code = 1}});
      return std::nullopt;
    }
    next = earliest(next, *last + Milliseconds{1});
  }

  next = earliest(next, mind_end_of_access(core, job));
  const bool begun = job.spec->begin.value_or(core.now()) <= core.now();
  const bool eligible = begun && job.hold == Hold::kNone && !job.is_barred() && verdict == Verdict::kFulfilled;
  if (eligible != job.eligible_time.has_value()) {
    core.change_job(job.id, [&](Job& j) { j.eligible_time = eligible ? std::optional(core.now()) : std::nullopt; });
  }
  return begun ? next : earliest(next, job.spec->begin);
}

std::optional<TimePoint> warn_of_time_limit(Core& core, const Job& job, TimePoint limit) {
  const Rare<Warning>& warning = job.spec->warning;
  if (!warning || job.warned) return std::nullopt;
  // A job that is shorter than its notice still gets a moment to set up its handler.
  constexpr Seconds kLeastRun{5};
  const TimePoint due = std::max(limit - warning->before, *job.start_time + kLeastRun);
  if (due > core.now()) return due;
  const auto reachable = [&](const HostShare& share) { return share.released || core.is_connected(share.host); };
  if (!std::ranges::all_of(job.allocation, reachable)) return core.now() + kHeartbeatInterval;
  send_warning(core, job, StopCause::kTimeLimit, limit);
  return std::nullopt;
}

// For one that has had its --signal.
std::optional<TimePoint> end_at_deadline(Core& core, const Job& job) {
  if (!is_active(job.state) || (!job.eviction && !job.elastic->resize)) return std::nullopt;
  const TimePoint deadline = job.eviction ? job.eviction->deadline : job.elastic->resize->deadline;
  if (deadline > core.now()) return deadline;
  if (job.eviction) {
    end_preempted_job(core, job.id);
  } else {
    end_job(core, job.id, {.outcome = JobState::kRequeued, .reason = Reason::kResized});
  }
  return std::nullopt;
}

std::optional<TimePoint> settle_started(Core& core, const Job& job) {
  const auto on_removed_host = [&](const HostShare& s) { return !s.released && !core.inventory().index_of(s.host); };
  if (const auto share = std::ranges::find_if(job.allocation, on_removed_host); share != job.allocation.end()) {
    release_host(core, std::string(share->host), {.attempt = job.key(), .fate = AttemptFate::kLost});
    return std::nullopt;
  }
  std::optional<TimePoint> next = end_at_deadline(core, job);
  if (job.state != JobState::kRunning) return next;
  next = earliest(next, enforce_step_limits(core, job));
  const std::optional<TimePoint> limit = job.limit_time();
  if (!limit) return next;
  next = earliest(next, warn_of_time_limit(core, job, *limit));
  if (*limit > core.now()) return earliest(earliest(limit, next), announce_time_used(core, job));
  end_job_at_time_limit(core, job.id);
  return std::nullopt;
}

// A submission is retired whole, a while after the last of it has ended.
std::optional<TimePoint> settle_ended(Core& core, const Job& job, std::set<JobId>& retiring) {
  const JobId submission = job.submission();
  if (job.array && !core.state().find_array(submission)->has_ended()) return std::nullopt;
  // One record keeps the alarm for an array, so that its end costs one look at the others and not one for each.
  if (job.id != submission) {
    core.alarms.set(submission, core.now());
    return std::nullopt;
  }
  TimePoint last_end;
  for (const Job* record : core.state().records_of(submission)) last_end = std::max(last_end, *record->end_time);
  const TimePoint due = last_end + core.settings().ended_job_wait;
  if (due <= core.now() || core.is_recalled(job)) {
    retiring.insert(submission);
    return std::nullopt;
  }
  if (core.lately_ended.empty() || core.lately_ended.back() != submission) core.lately_ended.push_back(submission);
  return due;
}

// Where thousands end each second, the usual wait would take more memory than the queue.
void retire_the_excess(Core& core) {
  for (std::deque<JobId>& ended = core.lately_ended; !ended.empty(); ended.pop_front()) {
    const Job* job = core.state().find(ended.front());
    if (job == nullptr || !(job->array ? core.state().find_array(job->id)->has_ended() : has_ended(job->state)))
      continue;
    if (ended.size() <= kMostEndedKept) return;
    core.retire(job->id);
  }
}

void settle(Core& core) {
  std::set<JobId> retiring;
  while (true) {
    if (core.unsettled.empty()) {
      const auto due = core.alarms.take_due(core.now());
      if (!due) break;
      core.unsettled.insert(*due);
    }
    const Job& job = core.job(core.unsettled.extract(core.unsettled.begin()).value());
    if (has_ended(job.state)) {
      core.alarms.set(job.id, settle_ended(core, job, retiring));
    } else {
      core.alarms.set(job.id, job.state == JobState::kPending ? settle_waiting(core, job) : settle_started(core, job));
    }
  }
  // Only now, when every dependent has seen how they ended.
  for (const JobId submission : retiring) core.retire(submission);
  retire_the_excess(core);
}

// Elastic jobs are launched once their sizes are known, and until then are noted in `unsized`.
void carry_out(Core& core, Plan& plan, std::set<JobId>& unsized) {
  for (Start& start : plan.starts) {
    const JobId id = start_job(core, std::move(start));
    if (core.job(id).elastic->core.empty()) {
      launch_job(core, id);
    } else {
      unsized.insert(id);
    }
  }
  for (auto& [record, takeover] : plan.takeovers) {
    const JobId id = isolate_first_task(core, record);
    core.change_job(id, [&](Job& job) { job.booking = std::move(takeover.booking); });
    for (const Victim& victim : takeover.victims) {
      preempt_job(core, victim.job,
                  {.for_job = id, .cause = victim.cause, .time = core.now(), .deadline = victim.deadline});
    }
  }
  for (auto& [id, booking] : plan.bookings) core.change_job(id, [&](Job& job) { job.booking = std::move(booking); });
}

void make_passes(Core& core, std::size_t most_starts) {
  // Bookings settle within a few passes. The bound is there so that no state can hold the controller up.
  constexpr int kMostPassesWithNoStart = 100;
  std::set<JobId> unsized;
  for (int idle = 0; core.needs_scheduling && most_starts > 0 && idle < kMostPassesWithNoStart; ++idle) {
    Plan plan = schedule(core.state(), core.now(), most_starts);
    if (!plan.starts.empty()) idle = 0;
    // On a large cluster the pass itself takes as long as many starts.
    const bool is_cheap = plan.starts.empty() && !is_large(core.inventory());
    const std::size_t overhead = is_cheap ? 0 : core.inventory().hosts().size() / 64;
    most_starts -= std::min(most_starts, plan.starts.size() + overhead);
    carry_out(core, plan, unsized);
    core.needs_scheduling = plan.unfinished && !plan.empty();  // Or else only what its starts set off calls for more.
    settle(core);
  }
  const bool unfinished = core.needs_scheduling;
  const std::optional<TimePoint> next_resize = adjust_sizes(core, unsized);
  core.needs_scheduling = unfinished || !unsized.empty();
  settle(core);
  core.turning_point = earliest(next_turning_point(core.state(), core.now()), next_resize);
  if (core.needs_scheduling && most_starts == 0) {
    core.turning_point = core.now();
  } else if (core.needs_scheduling && !unfinished) {
    make_passes(core, most_starts);  // Their sizes bear on other jobs.
  }
}

}  // namespace

void advance(Core& core, Starts starts, std::size_t some) {
  while (const auto host = core.host_alarms.take_due(core.now())) give_up_host(core, *host);
  forget_ended_reservations(core);
  settle(core);
  if (core.turning_point && *core.turning_point <= core.now()) {
    core.turning_point.reset();
    core.needs_scheduling = true;
  }
  if (core.needs_scheduling) ++core.revision;
  if (starts != Starts::kWithheld && core.needs_scheduling)
    make_passes(core, starts == Starts::kSome ? some : SIZE_MAX);
}

// Keep it true to settle_waiting().
bool only_waits_its_turn(const Job& job) {
  return job.state == JobState::kPending && job.eligible_time && job.hold == Hold::kNone && !job.is_barred() &&
         job.dependencies.conditions.empty() && !job.spec->begin && !job.spec->deadline;
}

std::optional<TimePoint> next_alarm(const Core& core) {
  return earliest(earliest(core.alarms.next(), core.host_alarms.next()), core.turning_point);
}

}  // namespace muster::cluster
