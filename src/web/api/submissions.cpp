// Submitting jobs, trying them out, and running them again.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/json_views.h"
#include "cli/why/story.h"
#include "trust/secrets.h"
#include "web/api/draft.h"
#include "web/api/job_records.h"

namespace muster::web::api {
namespace {

Result<Json> read_submission(Call& call) {
  constexpr std::size_t kWithEscapes = 2 * limits::kScriptBytes;
  return call.body({"script", "path", "arguments", "folder", "options", "modules", "module_swaps"}, kWithEscapes);
}

// `request` is what an Idempotency-Key stands for.
Result<> submit_draft(Call& call, Draft draft, std::string_view request) {
  if (const auto key = call.exchange().request().headers.get("Idempotency-Key")) {
    if (key->empty()) return fail(Errc::kBadValue, "the Idempotency-Key is empty", "give a value such as a UUID");
    draft.submit.key = *key;
    draft.submit.fingerprint = trust::digest(request);
  }
  MUSTER_ASSIGN(const Submitted submitted, call.ask(std::move(draft.submit)));
  for (const std::string& warning : submitted.warnings) draft.warnings.push_back("warning: " + warning);
  return call.reply(
      {{"id", fmt::format("{}", submitted.job)}, {"repeated", submitted.repeated}, {"warnings", draft.warnings}},
      submitted.repeated ? 200 : 201);
}

Result<> submit_job(Call& call) {
  MUSTER_ASSIGN(const Json body, read_submission(call));
  MUSTER_ASSIGN(Draft draft, draft_from(body, call.worker().account.home, Purpose::kSubmit));
  return submit_draft(call, std::move(draft), cli::format_json(body, -1));
}

Result<> estimate_job(Call& call) {
  MUSTER_ASSIGN(const Json body, read_submission(call));
  MUSTER_ASSIGN(Draft draft, draft_from(body, call.worker().account.home, Purpose::kEstimate));
  cli::Facts facts{.unsubmitted = true};
  MUSTER_ASSIGN(facts.diagnosis, call.ask(ExplainJob{.unsubmitted = std::move(draft.submit)}));
  for (const std::string& warning : facts.diagnosis.warnings) draft.warnings.push_back("warning: " + warning);
  return call.reply({{"job", cli::facts_json(facts)}, {"warnings", draft.warnings}});
}

// The store drops a job's environment soon after its end. A login's, with the same modules, takes its place.
Result<> renew_environment(Draft& draft) {
  Payload& payload = draft.submit.payload;
  MUSTER_ASSIGN(Shell shell, login_shell(Freshness::kFresh));
  if (payload.recipe.empty() && !payload.modules.empty()) {
    std::vector<std::string> words{"load", "--"};
    for (const std::string_view name : split(payload.modules, ':')) words.emplace_back(name);
    MUSTER_TRY(change_modules(shell, words));
  }
  MUSTER_ASSIGN(Draft fresh, draft_in(std::move(shell), draft.submit.spec.work_dir, {}, "#!/bin/sh\n"));
  payload.inheritance = std::move(fresh.submit.payload.inheritance);
  draft.warnings = std::move(fresh.warnings);
  draft.warnings.emplace_back("note: the first job's variables are no longer kept, so this one has those of a login");
  return {};
}

Submit same_request_as(JobRecords records) {
  const Job& job = records.first.job;
  Submit again{.spec = *job.spec};
  again.spec.begin = again.spec.deadline = std::nullopt;
  again.spec.priority.reset();
  if (!job.array) return again;
  again.array = IndexSet(std::move(records.tasks)).text();
  if (job.array->throttle > 0) again.array += fmt::format("%{}", job.array->throttle);
  return again;
}

Result<> rerun_job(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_TRY(call.body({}));
  MUSTER_ASSIGN(JobRecords records, find_records(call, ref));
  if (const Job& job = records.first.job; job.uid != call.uid()) {
    return fail(Errc::kDenied, fmt::format("job {} is {}'s", ref.id, user_name(job.uid)),
                "only its owner may run it again");
  }
  if (records.first.job.spec->kind != JobKind::kBatch)
    return fail(Errc::kWrongState, fmt::format("job {} has no script", ref.id), "run its srun or salloc again");

  Draft draft{.submit = same_request_as(std::move(records))};
  MUSTER_ASSIGN(draft.submit.payload, call.ask(GetPayload{.job = ref.id}));
  PackedTexts& environment = draft.submit.payload.inheritance.environment;
  if (environment.empty()) MUSTER_TRY(renew_environment(draft));
  std::vector<std::string> variables = environment.unpack();
  std::erase_if(variables, [](const std::string& entry) { return entry.starts_with("SLURM_JOB_DEPENDENCY="); });
  environment = variables;
  return submit_draft(call, std::move(draft), "rerun " + format_job_ref(ref));
}

Result<> list_job_options(Call& call) { return call.reply({{"options", job_options_json()}}); }

constexpr auto kSubmissionRoutes = std::to_array<Route>({
    {"POST", "/jobs", submit_job},
    {"POST", "/estimates", estimate_job},
    {"POST", "/jobs/{id}/rerun", rerun_job},
    {"GET", "/job-options", list_job_options},
});

}  // namespace

std::span<const Route> submission_routes() { return kSubmissionRoutes; }

}  // namespace muster::web::api
