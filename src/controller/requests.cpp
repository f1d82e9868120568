#include "controller/requests.h"

#include <fmt/core.h>

#include "base/system.h"
#include "cluster/access.h"
#include "cluster/credentials.h"
#include "cluster/device_health.h"
#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "cluster/members.h"
#include "cluster/petitions.h"
#include "cluster/reservations.h"
#include "cluster/standing.h"
#include "cluster/steps.h"
#include "cluster/submit.h"
#include "cluster/views.h"
#include "cluster/visits.h"
#include "controller/admittance.h"
#include "controller/audit.h"
#include "controller/gateway.h"
#include "controller/history.h"
#include "controller/host_list.h"
#include "controller/job_search.h"
#include "controller/people.h"
#include "controller/submission_keys.h"
#include "controller/telemetry.h"
#include "model/job_edit.h"

namespace muster::controller {
namespace {

using wire::reply_with;

// Also stands for an AgentHello, which never gets here from an agent.
Outcome handle(RequestContext& /*context*/, const auto& /*unknown*/) {
  return Error{.code = Errc::kBadValue,
               .cause = "the controller does not know this request",
               .remedy = "use the commands of the controller's release"};
}

// Answers from a store that has all about these jobs, or all about everything if there are none.
Outcome with_history(RequestContext& context, const std::vector<JobRef>& jobs, const auto& answer) {
  store::Store* store = context.ledger.history().with(jobs, context.mark);
  if (store == nullptr) return Await{Await::kHistory};
  return reply_with(answer(*store));
}

Outcome handle(RequestContext& context, const Ping& /*ping*/) {
  ControllerStatus status = context.identity;
  status.cluster = context.ledger.core().settings().name;
  status.waiting_jobs = context.ledger.core().relations().waiting_jobs();
  status.running_jobs = context.ledger.core().relations().started_jobs();
  if (const Result<> space = context.ledger.check_space(); !space) status.store_problem = describe(space.error());
  return status;
}

// The core reports a malformed one.
Result<> recall_named_in(Ledger& ledger, std::string_view dependency) {
  return ledger.recall_targets(parse_dependencies(dependency).value_or(Dependencies{}));
}

// A job that root submits for another user must not keep root's group.
Result<> choose_group(const cluster::Caller& caller, Submit& request) {
  if (!request.as_user || request.as_user == caller.uid || request.as_group) return {};
  const std::optional<Account> account = find_account(*request.as_user);
  if (!account) {
    return fail(Errc::kBadValue, fmt::format("Invalid user: {} has no account here", *request.as_user), "add --gid");
  }
  request.as_group = account->gid;
  return {};
}

Result<> prepare(RequestContext& context, Submit& request) {
  MUSTER_TRY(context.ledger.check_space());
  MUSTER_TRY(choose_group(context.caller, request));
  return recall_named_in(context.ledger, request.dependency);
}

Result<Diagnosis> try_out(RequestContext& context, Submit request, cluster::Effort wanted) {
  MUSTER_TRY(prepare(context, request));
  return context.ledger.outlook().within_means(wanted, [&](cluster::Effort effort) {
    return diagnose(context.ledger.core(), context.caller, std::move(request), effort);
  });
}

Result<Submitted> accept(RequestContext& context, Submit request) {
  if (request.trial) {
    MUSTER_ASSIGN(Diagnosis tried, try_out(context, std::move(request), cluster::Effort::kEstimate));
    return Submitted{
        .job = tried.job.submission(),
        .cluster = context.ledger.core().settings().name,
        .warnings = std::move(tried.warnings),
        .estimate = tried.estimate.value_or(StartEstimate{.partition = tried.job.spec->resources->partitions.front()})};
  }
  MUSTER_ASSIGN(const std::optional<Submitted> repeat, answer_repeat(context.ledger, context.caller.uid, request));
  const bool owned = request.spec.kind != JobKind::kBatch;
  if (repeat) {
    if (owned && context.ledger.core().state().find(repeat->job) != nullptr)
      context.owners.take_over(repeat->job, context.client);
    return *repeat;
  }
  MUSTER_TRY(prepare(context, request));
  MUSTER_ASSIGN(Submitted submitted, submit(context.ledger.core(), context.caller, std::move(request)));
  if (owned) context.owners.assign(submitted.job, context.client);
  return submitted;
}

Outcome handle(RequestContext& context, Submit& request) { return reply_with(accept(context, std::move(request))); }

Outcome handle(RequestContext& context, const FinishJob& request) {
  cluster::Core& core = context.ledger.core();
  if (const Result<> recalled = context.ledger.recall(request.job); !recalled) return recalled.error();
  if (const Result<> finished = finish_job(core, context.caller, request); !finished) return finished.error();
  if (has_ended(core.job(request.job).state)) return Done{};
  return Await{request.job};
}

// The jobs that an edit makes others wait for, or that requeued ones will wait for again.
Result<> recall_for(Ledger& ledger, const ChangeJobs& request) {
  if (const auto* update = std::get_if<EditJob>(&request.action)) {
    for (const JobEdit& edit : update->edits) {
      if (sets_dependencies(edit)) MUSTER_TRY(recall_named_in(ledger, edit.value));
    }
  }
  if (!std::holds_alternative<RequeueJob>(request.action)) return {};
  for (const JobRef& ref : request.filter.jobs) {
    for (const Job* job : ledger.core().state().records_of(ref.id)) {
      if (!job->start_time) MUSTER_TRY(ledger.recall_targets(job->dependencies));
    }
  }
  return {};
}

Result<JobsChanged> change(RequestContext& context, ChangeJobs& request) {
  MUSTER_TRY(request.filter.consolidate());
  MUSTER_TRY(recall_for(context.ledger, request));
  return change_jobs(context.ledger.core(), context.caller, request);
}

Outcome handle(RequestContext& context, ChangeJobs& request) { return reply_with(change(context, request)); }

Outcome handle(RequestContext& context, const CreateStep& request) {
  Result<StepCreated> created = create_step(context.ledger.core(), context.caller, request);
  if (!created && created.error().code == Errc::kBusy && request.wait) return Await{request.job.id};
  return reply_with(std::move(created));
}

Outcome handle(RequestContext& context, const SetHostService& request) {
  return reply_with(set_host_service(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const SetDeviceService& request) {
  return reply_with(set_device_service(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const SetPartitionState& request) {
  return reply_with(set_partition_state(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, ListJobs& query) {
  if (const Result<> checked = query.filter.consolidate(); !checked) return checked.error();
  JobPage page = list_jobs(context.ledger.core(), query);
  for (JobView& view : page.jobs) {
    const bool could_start = view.reason == Reason::kResources || view.reason == Reason::kPriority;
    if (could_start && context.ledger.is_short_of_space()) view.reason = Reason::kStoreFull;
  }
  if (query.with_estimates) context.ledger.outlook().add_estimates(context.ledger.core(), page);
  return page;
}

Result<> add_earlier_attempts(HistoryView& history, Diagnosis& diagnosis) {
  constexpr std::size_t kMostAttempts = 5;
  const Job& job = diagnosis.job;
  if (job.attempt == 0) return {};
  const auto take = [&](const Job& attempt) -> Result<> {
    if (attempt.attempt < job.attempt && job.attempt - attempt.attempt <= kMostAttempts)
      diagnosis.earlier_attempts.push_back(attempt);
    return {};
  };
  return history.at_once_with(job.id).scan(
      {.filter = {.jobs = {{.id = job.id}}}, .with_earlier_attempts = true},
      {.wants = [](JobId) { return true; },
       .take = [&](const Job& each) { return each.id == job.id ? take(each) : Result<>(); }});
}

Result<Diagnosis> explain(Ledger& ledger, const ExplainJob& query) {
  MUSTER_TRY(ledger.recall(query.job.id));
  const auto ask = [&](cluster::Effort effort) { return diagnose(ledger.core(), query.job, effort); };
  const bool stalled = ledger.is_short_of_space();
  MUSTER_ASSIGN(Diagnosis diagnosis, ledger.outlook().within_means(
                                         stalled ? cluster::Effort::kCauseOnly : cluster::Effort::kSuggestions, ask));
  if (stalled && diagnosis.job.state == JobState::kPending && diagnosis.job.eligible_time) {
    diagnosis = {.time = diagnosis.time,
                 .job = diagnosis.job,
                 .reason = std::string(name_of(Reason::kStoreFull)),
                 .cause = "the controller's disk is full, and no job starts until an admin frees some of it"};
  }
  MUSTER_TRY(add_earlier_attempts(ledger.history(), diagnosis));
  return diagnosis;
}

Outcome handle(RequestContext& context, ExplainJob& query) {
  if (!query.unsubmitted) return reply_with(explain(context.ledger, query));
  return reply_with(try_out(context, *std::move(query.unsubmitted), cluster::Effort::kSuggestions));
}

Outcome handle(RequestContext& context, ListHistory& query) {
  if (const Result<> checked = query.filter.consolidate(); !checked) return checked.error();
  if (query.after != JobId{}) context.mark = store::Mark{};  // Its first page has waited.
  return with_history(context, query.filter.jobs, [&](store::Store& store) {
    return list_history(context.ledger.core(), store, context.caller, query);
  });
}

Outcome handle(RequestContext& context, SearchJobs& query) {
  if (query.before || !reads_history(query)) context.mark = store::Mark{};
  return with_history(context, query.filter.jobs,
                      [&](store::Store& store) { return search_jobs(context.ledger.core(), store, std::move(query)); });
}

Outcome handle(RequestContext& context, const ListSteps& query) {
  return with_history(context, {{.id = query.attempt.job}},
                      [&](store::Store& store) { return list_steps(store, query); });
}

Result<Payload> payload_of(RequestContext& context, JobId id) {
  MUSTER_TRY(context.ledger.recall(id));
  const Job* job = context.ledger.core().state().find(id);
  if (job == nullptr) return cluster::unknown_job({.id = id});
  MUSTER_TRY(check_owner(context.caller, *job));
  return context.ledger.history().payload(job->submission());
}

Outcome handle(RequestContext& context, const GetPayload& query) { return reply_with(payload_of(context, query.job)); }

Outcome handle(RequestContext& context, const AwaitJob& query) {
  const cluster::Core& core = context.ledger.core();
  if (const Result<> recalled = context.ledger.recall(query.job); !recalled) return recalled.error();
  auto view = reached(core, query);
  if (!view) return view.error();
  if (query.take_over && check_owner(context.caller, core.job(query.job))) {
    context.owners.take_over(query.job, context.client);
  }
  if (!*view) return Await{query.job};
  return **std::move(view);
}

Outcome handle(RequestContext& context, const AwaitStep& query) {
  if (context.ledger.core().find_step(query.attempt, query.step) != nullptr) return Await{query.attempt.job};
  return with_history(context, {{.id = query.attempt.job}},
                      [&](store::Store& store) { return find_step(store, query.attempt, query.step); });
}

Outcome handle(RequestContext& context, const DescribeCluster& query) {
  return describe_cluster(context.ledger.core(), query);
}

Outcome handle(RequestContext& context, const Invite& request) {
  if (context.gateway != nullptr)
    return reply_with(context.gateway->invite(context.ledger.core(), context.caller, request));
  return Error{.code = Errc::kWrongState,
               .cause = "the cluster is not open to other hosts",
               .remedy = "run `muster init` on the controller's host"};
}

Outcome handle(RequestContext& context, const RemoveHosts& request) {
  return reply_with(remove_hosts(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const ListHosts& query) {
  return list_hosts(context.ledger.core(), context.agents,
                    context.gateway != nullptr ? &context.gateway->ports() : nullptr, query);
}

Outcome handle(RequestContext& context, const RecheckHosts& /*request*/) {
  if (const Result<> allowed = check_admin(context.caller, "have the hosts checked"); !allowed) return allowed.error();
  for (const std::string& host : context.agents.hosts()) {
    context.agents.send(host, Recheck{});
    if (const Member* member = context.ledger.core().find_member(host)) context.gateway->ports().check(*member);
  }
  return Done{};
}

Outcome handle(RequestContext& context, const GetConfiguration& /*query*/) {
  return ConfigurationText{.text = context.ledger.core().config().text, .now = current_time()};
}

Outcome handle(RequestContext& context, const Reload& /*request*/) {
  if (const Result<> allowed = check_admin(context.caller, "reload the configuration"); !allowed)
    return allowed.error();
  return reply_with(context.reload());
}

Outcome handle(RequestContext& context, const ListAudit& query) {
  return with_history(context, {}, [&](store::Store& store) { return list_audit(store, context.caller, query); });
}

Outcome handle(RequestContext& context, const GetLive& query) { return reply_with(context.telemetry.live(query)); }

Outcome handle(RequestContext& context, const GetUsage& query) {
  if (std::optional<JobUsage> usage = context.telemetry.usage(query.attempt)) return *std::move(usage);
  return with_history(context, {{.id = query.attempt.job}},
                      [&](store::Store& store) { return store.usage(query.attempt); });
}

Outcome handle(RequestContext& context, const ChangeReservation& request) {
  return reply_with(change_reservation(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const FilePetition& request) {
  return reply_with(file_petition(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const DecidePetition& request) {
  return reply_with(decide_petition(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const ListPetitions& query) {
  return reply_with(list_petitions(context.ledger.core(), context.caller, query));
}

Outcome handle(RequestContext& context, const GetStanding& query) {
  return reply_with(standing_of(context.ledger.core(), context.caller, query, known_payers(context.ledger.core())));
}

Outcome handle(RequestContext& context, const DescribePolicy& query) {
  return describe_policy(context.ledger.core(), context.caller, query);
}

Outcome handle(RequestContext& context, const EnterJob& request) {
  return reply_with(admit_visit(context.ledger, context.caller, request));
}

Outcome handle(RequestContext& context, const ChooseJob& request) {
  return reply_with(choose_job(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, AddCredential& request) {
  return reply_with(register_credential(context.ledger.core(), context.caller, std::move(request)));
}

Outcome handle(RequestContext& context, const ListCredentials& query) {
  return reply_with(list_credentials(context.ledger.core(), context.caller, query));
}

Outcome handle(RequestContext& context, const RemoveCredential& request) {
  return reply_with(remove_credential(context.ledger.core(), context.caller, request));
}

Outcome handle(RequestContext& context, const AwaitRevocation& query) {
  const CredentialName name{.uid = context.caller.uid, .kind = query.kind, .id = query.id};
  if (context.ledger.core().credentials().contains(name)) return Await{Await::kRevocation};
  return Done{};
}

// The audit log takes it from there, as for any admin's request.
Outcome handle(RequestContext& context, const NoteAction& /*request*/) {
  if (const Result<> allowed = check_admin(context.caller, "add to the audit log"); !allowed) return allowed.error();
  return Done{};
}

}  // namespace

Outcome perform(RequestContext& context, wire::RequestBody& request) {
  return std::visit([&](auto& body) { return handle(context, body); }, request);
}

}  // namespace muster::controller
