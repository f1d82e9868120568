#include "cluster/submit.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/codec.h"
#include "base/limits.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/dependencies.h"
#include "cluster/entitlement.h"
#include "cluster/job_defaults.h"
#include "cluster/reservation_fit.h"
#include "cluster/spec_check.h"
#include "cluster/workspaces.h"
#include "scheduler/admission.h"
#include "scheduler/planner.h"

namespace muster::cluster {
namespace {

Result<std::optional<ArrayTasks>> parse_array(std::string_view text) {
  constexpr std::string_view kPhrase = "Invalid job array specification";
  if (text.empty()) return std::nullopt;
  auto [indices, throttle_text] = cut(text, '%');
  if (indices.starts_with('[') && indices.ends_with(']')) indices = indices.substr(1, indices.size() - 2);
  Result<IndexSet> tasks = IndexSet::parse(indices);
  if (!tasks) return fail_within(kPhrase, tasks.error());
  const auto throttle = parse_unsigned(throttle_text.value_or("0"), limits::kCount);
  if (!throttle) {
    return fail(Errc::kBadValue, fmt::format("{}: {} is not a number of tasks", kPhrase, in_quotes(*throttle_text)),
                "write how many may run at once after the %, as in 0-99%10");
  }
  const auto stride = indices.contains(',') ? std::nullopt : parse_unsigned(cut(indices, ':').second.value_or(""));
  return ArrayTasks{.tasks = *tasks,
                    .throttle = static_cast<std::uint32_t>(*throttle),
                    .min = tasks->front(),
                    .max = tasks->back(),
                    .stride = static_cast<std::uint32_t>(stride.value_or(1)),
                    .count = tasks->size()};
}

Result<> check_rights(const Caller& caller, const Submit& request) {
  const bool as_another =
      request.as_user.value_or(caller.uid) != caller.uid || request.as_group.value_or(caller.gid) != caller.gid;
  if (as_another && caller.uid != 0) {
    return fail(Errc::kDenied, "Access/permission denied", "only root may use --uid and --gid");
  }
  if (request.spec.nice < 0) MUSTER_TRY(check_admin(caller, "give a negative --nice"));
  if (request.spec.priority.value_or(0) != 0) MUSTER_TRY(check_admin(caller, "set --priority"));
  return {};
}

// A sweep submits one request many times, and its arguments and environment are in the payload. So its jobs can share
// a spec as an array's tasks do, which halves what each holds in memory.
void share_spec_with_last_job(const Core& core, Job& job) {
  const Job* last = core.state().find(JobId{std::to_underlying(job.id) - 1});
  if (last != nullptr && last->spec->name == job.spec->name && codec::encode(*last->spec) == codec::encode(*job.spec))
    job.spec = last->spec;
}

Result<> check_shape(const Core& core, const Job& job, const Payload& payload) {
  const JobSpec& spec = *job.spec;
  if (spec.kind == JobKind::kBatch && !payload.script.starts_with("#!")) {
    return fail(Errc::kBadValue, "This does not look like a batch script", "start it with a line such as #!/bin/bash");
  }
  if (job.array && spec.kind != JobKind::kBatch) {
    return fail(Errc::kBadValue, "Invalid job array specification: only a batch job can be an array", "use sbatch");
  }
  if (core.relations().unfinished_jobs_of(job.uid) + job.task_count() > limits::kJobsPerUser) {
    return fail(Errc::kTooLarge, fmt::format("a user may have {} jobs waiting or running", limits::kJobsPerUser),
                "submit more when some have ended");
  }
  const auto takes_jobs = [&](const std::string& name) { return core.inventory().find_partition(name)->takes_jobs(); };
  if (std::ranges::none_of(spec.resources->partitions, takes_jobs)) {
    return fail(Errc::kWrongState, "Required partition not available (inactive or drain)",
                "choose another with --partition; sinfo shows which are up");
  }
  return {};
}

Result<> check_times(const Core& core, const JobSpec& spec) {
  if (spec.time_min && *spec.time_min > expected_time_limit(core, spec)) {
    return fail(Errc::kBadValue, "Requested time limit is invalid: --time-min is longer than the time limit",
                "lower --time-min or raise --time");
  }
  if (const auto last = spec.last_chance(); last && *last < std::max(core.now(), spec.begin.value_or(core.now()))) {
    return fail(Errc::kNeverFits, "Requested time limit is invalid: the job could not end by its --deadline",
                "move the deadline, or lower --time or --time-min");
  }
  return {};
}

// `spec` is the job's. It gets the defaults of its first partition.
Result<> check_size(const Core& core, Job& job, JobSpec& spec, const Job* before) {
  forget_default_sizes(spec);
  add_defaults(spec, core.inventory().find_partition(spec.resources->partitions.front())->config.policy);
  Result<> checked = [&]() -> Result<> {
    MUSTER_ASSIGN(job.requested, core.state().admit(spec.resources));
    MUSTER_TRY(check_reservation_fit(core, spec));
    return check_limits(core.state(), job, before);
  }();
  if (checked || checked.error().code == Errc::kTooLarge) return checked;
  if (const std::string added = describe_default_sizes(spec); !added.empty()) checked.error().remedy += "; " + added;
  return checked;
}

// One partition's defaults, or its limit on submitted jobs, must not keep a job out of the others that it names.
Result<> settle_size(const Core& core, Job& job, JobSpec& spec, const Job* before, std::vector<std::string>& warnings) {
  Result<> in_all = check_size(core, job, spec, before);
  if (in_all || spec.resources->partitions.size() == 1) return in_all;
  std::vector<std::string> kept;
  for (const std::string& name : std::exchange(spec.resources.edit().partitions, {})) {
    spec.resources.edit().partitions = {name};
    if (const Result<> alone = check_size(core, job, spec, before)) {
      kept.push_back(name);
    } else {
      warnings.push_back(fmt::format("the partition {} is left out: {}", name, alone.error().cause));
    }
  }
  if (kept.empty()) return in_all;
  spec.resources.edit().partitions = std::move(kept);
  return check_size(core, job, spec, before);
}

}  // namespace

Seconds expected_time_limit(const Core& core, const JobSpec& spec) {
  if (spec.time_limit) return *spec.time_limit;
  return core.inventory().find_partition(spec.resources->partitions.at(0))->default_time();
}

Result<std::vector<std::string>> admit_job(const Core& core, Job& job, JobSpec asked, bool by_admin,
                                           const Job* before) {
  const auto held = std::make_shared<JobSpec>(std::move(asked));
  JobSpec& spec = *held;
  job.spec = held;
  if (spec.resources->partitions.empty()) {
    const auto partitions = core.inventory().partitions();
    const auto usual = std::ranges::find_if(partitions, [](const Partition& p) { return p.config.is_default; });
    spec.resources.edit().partitions.push_back(usual->config.name);
  }
  MUSTER_TRY(check_job_spec(spec));
  add_workspace_time(core, spec);
  const Application application{
      .owner = job.uid, .by_admin = by_admin, .before = before != nullptr ? before->spec.get() : nullptr};
  MUSTER_ASSIGN(std::vector<std::string> warnings, Entitlements(core).settle(spec, application));
  MUSTER_TRY(settle_size(core, job, spec, before, warnings));
  MUSTER_TRY(cap_workspace(core, job, spec));
  MUSTER_TRY(check_times(core, spec));
  job.time_limit = expected_time_limit(core, spec);
  spec.resources = core.state().shared(spec.resources);

  std::ranges::move(names_without_effect(core.policy(), spec, application.before), std::back_inserter(warnings));
  if (auto warning = cut_short_by_reservation(core, spec)) warnings.push_back(*std::move(warning));
  return warnings;
}

Result<Submitted> submit(Core& core, const Caller& caller, Submit request) {
  Job job{.uid = request.as_user.value_or(caller.uid),
          .gid = request.as_group.value_or(caller.gid),
          .hold = request.hold || request.spec.priority == 0U ? Hold::kByUser : Hold::kNone,
          .submit_time = core.now()};
  if (request.spec.kind == JobKind::kInteractive) job.origin = caller.host;
  MUSTER_TRY(check_rights(caller, request));
  MUSTER_TRY(check_payload(request.payload));
  MUSTER_ASSIGN(job.array, parse_array(request.array));
  if (request.spec.priority == 0U) request.spec.priority.reset();
  request.spec.defaulted = {};
  MUSTER_TRY(open_workspace(core, job.uid, request.spec));
  Submitted submitted{.cluster = core.settings().name};
  const bool for_admin = caller.admin && job.uid == caller.uid;
  MUSTER_ASSIGN(submitted.warnings, admit_job(core, job, std::move(request.spec), for_admin, nullptr));
  MUSTER_ASSIGN(job.dependencies, parse_dependencies(request.dependency));
  MUSTER_TRY(check_dependencies(core, job.dependencies, std::nullopt));
  MUSTER_TRY(check_shape(core, job, request.payload));

  if (open_partitions(job.spec->resources, core.inventory()).empty()) {
    submitted.warnings.emplace_back("the job's partition is down, so it will wait until an admin brings that up");
  }
  if (job.spec->timeout_requeues > 0 && job.time_limit == kUnlimited && !job.spec->in_reservation)
    submitted.warnings.emplace_back("--requeue-on-timeout has no effect on a job with no time limit; add --time");
  if (request.trial) {
    submitted.job = core.next_job_id();
    return submitted;
  }

  submitted.job = job.id = core.new_job_id();
  if (job.array) job.array->array_id = job.id;
  share_spec_with_last_job(core, job);
  if (!request.key.empty()) {
    core.add_submission_key(
        {.uid = caller.uid, .key = request.key, .fingerprint = request.fingerprint, .job = job.id, .time = core.now()});
  }
  core.add_payload(job.id, std::move(request.payload));
  core.add_job(std::move(job));
  split_for_ended_partners(core, submitted.job);
  return submitted;
}

}  // namespace muster::cluster
