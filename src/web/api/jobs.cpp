// Listing, describing and changing jobs.

#include <array>
#include <limits>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "cli/follow/named_jobs.h"
#include "cli/json_views.h"
#include "cli/report/job_values.h"
#include "cli/watch/views_json.h"
#include "cli/why/inquiry.h"
#include "model/file_pattern.h"
#include "web/api/job_records.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

// A search that finds little goes on for this long, and then hands its place back.
constexpr Milliseconds kSearchTime{1000};

std::string_view kind_word(JobKind kind) {
  if (kind == JobKind::kBatch) return "batch";
  return kind == JobKind::kInteractive ? "interactive" : "detached";
}

Json job_json(const JobView& view, TimePoint now) {
  const Job& job = view.job;
  const JobSpec& spec = *job.spec;
  const Totals size = cli::job_totals(job);
  const bool has_exit = job.start_time && has_ended(job.state);
  return {{"id", typed_id(job)},
          {"number", std::to_underlying(job.id)},
          {"array_id", job.array ? Json(fmt::format("{}", job.submission())) : Json()},
          {"task_count", job.task_count()},
          {"name", spec.name},
          {"user", user_name(job.uid)},
          {"kind", kind_word(spec.kind)},
          {"state", name_of(job.state)},
          {"reason", view.reason == Reason::kNone ? Json() : Json(cli::reason_text(view))},
          {"held", job.state == JobState::kPending && job.hold != Hold::kNone},
          {"partition", partition_text(job)},
          {"account", text_or_null(spec.account)},
          {"qos", text_or_null(spec.qos())},
          {"comment", text_or_null(spec.comment)},
          {"hosts", text_or_null(hostlist_of(job.allocation))},
          {"nodes", size.nodes},
          {"cpus", count_of(size.cpus)},
          {"memory_mib", size.memory.value},
          {"gpus", size.gpus},
          {"submitted", cli::json_time(job.submit_time)},
          {"started", time_or_null(job.start_time)},
          {"ended", time_or_null(job.end_time)},
          {"elapsed_seconds", job.elapsed(now).count()},
          {"time_limit_seconds", seconds_or_null(job.time_limit)},
          {"exit_code", has_exit ? Json(job.exit.code) : Json()},
          {"signal", has_exit && job.exit != kOutOfMemoryExit ? Json(job.exit.signal) : Json()},
          {"attempt", job.attempt + 1}};
}

Result<JobFilter> filter_of(const Call& call) {
  JobFilter filter{.partitions = split_list(call.text("partition")), .accounts = split_list(call.text("account"))};
  MUSTER_ASSIGN(filter.jobs, parse_job_refs(call.text("id")));
  MUSTER_ASSIGN(filter.hosts, expand_hostlist(call.text("host")));
  for (const std::string& name : split_list(call.text("user"))) {
    MUSTER_ASSIGN(filter.users.emplace_back(), parse_user(name));
  }
  for (const std::string& name : split_list(call.text("state"))) {
    MUSTER_ASSIGN(filter.states.emplace_back(), parse_job_state(name));
  }
  return filter;
}

Result<> list_jobs(Call& call) {
  SearchJobs query{.text = call.text("search")};
  MUSTER_ASSIGN(query.filter, filter_of(call));
  MUSTER_ASSIGN(query.most, call.page_size());
  MUSTER_ASSIGN(const auto cursor, call.number("after", 1, std::numeric_limits<std::int64_t>::max()));
  if (cursor) query.before = JobId{*cursor};

  Json jobs = Json::array();
  const TimePoint now = current_time();
  const auto deadline = std::chrono::steady_clock::now() + kSearchTime;
  do {
    MUSTER_ASSIGN(const JobPage page, call.ask(query));
    for (const JobView& view : page.jobs) jobs.push_back(job_json(view, now));
    query.most -= static_cast<std::uint32_t>(page.jobs.size());
    query.before = page.more_after;
  } while (query.before && query.most > 0 && std::chrono::steady_clock::now() < deadline);
  return call.reply(
      {{"jobs", std::move(jobs)}, {"next", query.before ? Json(fmt::format("{}", *query.before)) : Json()}});
}

Json steps_json(const JobView& view, TimePoint now) {
  Json steps = Json::array();
  for (const Step& step : view.steps) {
    steps.push_back({{"id", cli::step_id_text(view.job, step)},
                     {"name", step.spec.name},
                     {"state", name_of(cli::step_state(view.job, step))},
                     {"hosts", text_or_null(hostlist_of(step.allocation))},
                     {"elapsed_seconds", cli::step_elapsed(step, now).count()}});
  }
  return steps;
}

// Its submit line, and as many of its steps as one answer of the controller holds.
Result<> add_particulars(Call& call, JobView& view) {
  const Job& job = view.job;
  const JobRef one{.id = job.submission(), .tasks = job.array ? IndexSet(job.array->tasks.front()) : IndexSet()};
  MUSTER_ASSIGN(JobPage page,
                call.ask(ListHistory{.filter = {.jobs = {one}}, .with_steps = true, .with_submit_line = true}));
  if (page.jobs.empty()) return {};
  view.steps = std::move(page.jobs.front().steps);
  view.submit_line = std::move(page.jobs.front().submit_line);
  view.modules = std::move(page.jobs.front().modules);
  return {};
}

Result<> describe_job(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_ASSIGN(JobRecords records, find_records(call, ref));
  MUSTER_TRY(add_particulars(call, records.first));
  const JobView& view = records.first;
  const JobSpec& spec = *view.job.spec;
  const StreamPaths paths =
      spec.kind == JobKind::kBatch ? batch_stream_paths(view.job, user_name(view.job.uid)) : StreamPaths{};
  Json tasks = Json::object();
  for (const auto& [state, count] : records.states) tasks[std::string(name_of(state))] = count;
  const TimePoint now = current_time();
  const bool waits_for_others = !view.job.dependencies.conditions.empty();
  return call.reply({{"job", job_json(view, now)},
                     {"tasks", std::move(tasks)},
                     {"folder", spec.work_dir},
                     {"command", text_or_null(spec.command)},
                     {"output", text_or_null(paths.output)},
                     {"error", text_or_null(paths.error)},
                     {"dependency", text_or_null(waits_for_others ? format_dependencies(view.job.dependencies) : "")},
                     {"submit_line", text_or_null(view.submit_line)},
                     {"modules", split(view.modules, ':')},
                     {"steps", steps_json(view, now)}});
}

Result<> explain_job(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const cli::Findings findings, cli::inquire_about(*client, ref));
  Json jobs = Json::array();
  for (const cli::Facts& facts : findings.jobs) jobs.push_back(cli::facts_json(facts));
  return call.reply({{"jobs", std::move(jobs)}, {"remarks", findings.remarks}});
}

Result<> send_script(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_ASSIGN(const Payload payload, call.ask(GetPayload{.job = ref.id}));
  return call.reply({{"script", payload.script}, {"arguments", payload.arguments}});
}

Result<> send_job_usage(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const cli::JobReport report, cli::make_report(*client, ref));
  return call.exchange().reply(typed_response("application/json", cli::report_json(report)));
}

// The controller forgets an ended job after a while, and would call it unknown.
Result<> explain_refusal(Call& call, const JobRef& ref, const Error& error) {
  if (error.code != Errc::kNotFound) return std::unexpected(error);
  MUSTER_TRY(find_records(call, ref));
  return fail(Errc::kEnded, fmt::format("job {} has ended", format_job_ref(ref)), "it can be run again as a new job");
}

template <class Action>
Result<> change_job(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_TRY(call.body({}));
  MUSTER_ASSIGN(const JobsChanged outcome, call.ask(ChangeJobs{.filter = {.jobs = {ref}}, .action = Action{}}));
  if (outcome.changed.empty() && !outcome.failures.empty())
    return explain_refusal(call, ref, outcome.failures.front().error);
  Json failures = Json::array();
  for (const auto& [id, error] : outcome.failures)
    failures.push_back({{"id", id}, {"cause", error.cause}, {"remedy", text_or_null(error.remedy)}});
  return call.reply({{"changed", outcome.changed}, {"failures", std::move(failures)}, {"warnings", outcome.warnings}});
}

constexpr auto kJobRoutes = std::to_array<Route>({
    {"GET", "/jobs", list_jobs, "user,state,partition,account,host,id,search,limit,after"},
    {"GET", "/jobs/{id}", describe_job},
    {"GET", "/jobs/{id}/why", explain_job},
    {"GET", "/jobs/{id}/script", send_script},
    {"GET", "/jobs/{id}/usage", send_job_usage},
    {"POST", "/jobs/{id}/cancel", change_job<CancelJob>},
    {"POST", "/jobs/{id}/hold", change_job<HoldJob>},
    {"POST", "/jobs/{id}/release", change_job<ReleaseJob>},
    {"POST", "/jobs/{id}/requeue", change_job<RequeueJob>},
});

}  // namespace

std::span<const Route> job_routes() { return kJobRoutes; }

}  // namespace muster::web::api
