#include "cluster/resizing.h"

#include <fmt/core.h>

#include "cluster/access.h"
#include "cluster/lifecycle.h"
#include "model/elastic.h"
#include "scheduler/sizing.h"

namespace muster::cluster {
namespace {

Seconds time_run_by(const Job& job, TimePoint now) {
  return std::chrono::ceil<Seconds>(now - *job.start_time - job.suspended_for);
}

void begin_resize(Core& core, JobId id, const Resize& resize) {
  const Job& job = core.job(id);
  core.change_job(id, [&](Job& changed) { changed.elastic.edit().resize = resize; });
  if (job.spec->warning) {
    send_warning(core, job, StopCause::kResized, resize.deadline);
  } else {
    end_job(core, id, {.outcome = JobState::kRequeued, .reason = Reason::kResized});
  }
}

}  // namespace

std::optional<TimePoint> adjust_sizes(Core& core, const std::set<JobId>& fresh) {
  SizePlan plan = plan_sizes(core.state(), fresh, core.now());
  std::set<JobId> short_at_first;
  for (SizedStart& start : plan.starts) {
    core.change_job(start.job, [&](Job& job) { job.allocation = std::move(start.allocation); });
    if (start.is_short && core.job(start.job).elastic->last_gpus == 0) short_at_first.insert(start.job);
  }
  for (const JobId id : fresh) {
    const Job* job = core.state().find(id);
    if (job == nullptr || !is_active(job->state)) continue;
    // One that begins while others are still leaving need not wait out its interval for their GPUs.
    const bool has_grown = !job->elastic->last_growth || totals_of(job->allocation).gpus > job->elastic->last_gpus;
    if (has_grown && !short_at_first.contains(id))
      core.change_job(id, [&](Job& changed) { changed.elastic.edit().last_growth = core.now(); });
    launch_job(core, id);
  }
  for (const auto& [id, resize] : plan.resizes) begin_resize(core, id, resize);
  return plan.next;
}

std::optional<Seconds> time_left_of(const Job& job, TimePoint now) {
  if (job.time_limit == kUnlimited) return std::nullopt;
  return job.time_limit - time_run_by(job, now);
}

ElasticRun elastic_run_after(const Job& ended, TimePoint now) {
  const ElasticRun& run = ended.elastic;
  ElasticRun next{.chosen_gpus = run.chosen_gpus};
  if (ended.state != JobState::kRequeued || ended.eviction || !carries_on(ended, ended.end_reason)) return next;
  next.last_gpus = totals_of(ended.allocation).gpus;
  // A growth counts as one even if the GPUs have gone to others meanwhile.
  if (!run.resize || run.resize->cause != ResizeCause::kIdleGpus) next.last_growth = run.last_growth;
  next.time_left = time_left_of(ended, now);
  next.first_start = run.first_start ? run.first_start : ended.start_time;
  next.time_used = run.time_used + time_run_by(ended, now);
  return next;
}

Result<> resize_job(const Target& target, const ResizeJob& request) {
  const Resources& resources = target.job.spec->resources;
  if (!resources.elasticity) return wrong_state("the job is not elastic", "submit it with --elastic-gpus=MIN-MAX");
  if (request.gpus && !is_a_size(resources, *request.gpus)) {
    return fail(Errc::kBadValue,
                fmt::format("{} is not among the job's sizes, {}", *request.gpus, format_elastic_range(resources)),
                "give one of those, or auto");
  }
  if (target.job.state == JobState::kRunning && !lends_extras(target.job, target.core.inventory()))
    target.warn("it keeps its size while it could not start again: it is held, or its partition or a host is closed");
  target.change([&](Job& job) {
    job.elastic.edit().chosen_gpus = request.gpus;
    job.elastic.edit().last_growth.reset();
  });
  return {};
}

}  // namespace muster::cluster
