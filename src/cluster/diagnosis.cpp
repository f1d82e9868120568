#include "cluster/diagnosis.h"

#include <algorithm>

#include "cluster/access.h"
#include "cluster/advance.h"
#include "cluster/causes.h"
#include "cluster/forecast.h"
#include "cluster/pilots.h"
#include "cluster/submit.h"
#include "cluster/suggestions.h"

namespace muster::cluster {
namespace {

const Job* most_telling(const Core& core, const JobRef& ref) {
  if (!ref.tasks.empty()) return core.state().find_task(ref.id, ref.tasks.front());
  const std::vector<const Job*> records = core.state().records_of(ref.id);
  const auto dullness = [](const Job* job) {
    return std::tuple(job->state != JobState::kPending, !job->booking, !job->eligible_time, has_ended(job->state),
                      job->state == JobState::kCompleted, first_task_of(*job));
  };
  return records.empty() ? nullptr : std::ranges::min(records, {}, dullness);
}

void look_ahead(const Core& core, const Job& job, const IndexSet& tasks, Reason reason, Effort effort,
                Diagnosis& diagnosis) {
  const TaskKey task = tasks.empty() ? first_task_of(job) : TaskKey(job.submission(), tasks.front());
  if (task == first_task_of(job)) diagnosis.estimate = booked_start(job, core.now());
  if (effort == Effort::kCauseOnly) return;
  Forecast forecast(core, &job);
  if (!forecast.is_whole() && job.dependencies.verdict() == Verdict::kUnfulfilled) return;
  const std::optional<StartEstimate> estimate = forecast.run_until_start_of(task);
  if (estimate) diagnosis.estimate = estimate;
  const TimePoint booked = diagnosis.estimate ? *diagnosis.estimate->time : TimePoint::max();
  const TimePoint to_beat = estimate ? *estimate->time : std::min(booked, forecast.horizon());
  if (effort == Effort::kSuggestions && to_beat > core.now())
    diagnosis.suggestions = suggest(core, job, tasks, reason, to_beat);
}

}  // namespace

Result<Diagnosis> diagnose(const Core& core, const JobRef& ref, Effort effort) {
  const Job* job = most_telling(core, ref);
  if (job == nullptr) return unknown_job(ref);
  Explainer explainer(core.state(), core.now());
  const Explanation explanation = explainer.explain(*job);
  Diagnosis diagnosis{.time = core.now(), .job = *job, .reason = reason_word(explanation, core.policy())};
  if (explanation.reason == Reason::kPilot) diagnosis.reason = pilot_reason_word(core, *explanation.applicant);
  const IndexSet tasks = ref.tasks.empty() ? IndexSet() : IndexSet(ref.tasks.front());
  if (!tasks.empty()) diagnosis.job.array->tasks = tasks;
  if (is_active(job->state)) diagnosis.cause = why_it_can_be_preempted(core, *job);
  if (job->state != JobState::kPending) return diagnosis;

  Cause cause = cause_of_waiting(core, *job, explanation, explainer.planner());
  diagnosis.cause = std::move(cause.text);
  if (explanation.applicant) add_news_of_pilots(core, *explanation.applicant, diagnosis.cause);
  diagnosis.blockers = std::move(cause.blockers);
  look_ahead(core, *job, tasks, explanation.reason, effort, diagnosis);
  return diagnosis;
}

Result<Diagnosis> diagnose(Core& core, const Caller& caller, Submit request, Effort effort) {
  request.trial = true;
  MUSTER_ASSIGN(Submitted checked, submit(core, caller, request));
  request.trial = false;
  Forecast forecast(core);
  Core& copy = forecast.core();
  // The jobs that it depends on may be among those that a long queue's copy leaves out.
  const bool follows_unknown = !forecast.is_whole() && !std::exchange(request.dependency, {}).empty();
  MUSTER_ASSIGN(const Submitted submitted, submit(copy, caller, std::move(request)));
  if (follows_unknown) {
    return Diagnosis{.time = core.now(),
                     .job = copy.job(submitted.job),
                     .reason = std::string(name_of(Reason::kDependency)),
                     .cause = "it has a --dependency, which is not followed in a queue this long",
                     .warnings = std::move(checked.warnings)};
  }
  advance(copy);
  const JobRef first{
      .id = submitted.job,
      .tasks = copy.job(submitted.job).array ? IndexSet(copy.job(submitted.job).array->min) : IndexSet()};
  // What the copy lacks of a long queue would make its own forecasts too hopeful.
  MUSTER_ASSIGN(Diagnosis diagnosis, diagnose(copy, first, forecast.is_whole() ? effort : Effort::kCauseOnly));
  diagnosis.warnings = std::move(checked.warnings);
  if (diagnosis.job.start_time) {
    diagnosis.cause.clear();
    diagnosis.estimate = {
        .time = core.now(), .partition = diagnosis.job.partition, .allocation = diagnosis.job.allocation};
  } else if (!forecast.is_whole() && effort != Effort::kCauseOnly) {
    if (auto estimate = forecast.run_until_start_of(first_task_of(diagnosis.job)))
      diagnosis.estimate = std::move(estimate);
    if (effort == Effort::kSuggestions)
      diagnosis.warnings.emplace_back("in a queue this long, changes are suggested only once the job is submitted");
  }
  return diagnosis;
}

}  // namespace muster::cluster
