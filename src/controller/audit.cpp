#include "controller/audit.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/overloaded.h"
#include "base/system.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/entitlement.h"
#include "cluster/petitions.h"
#include "model/job_edit.h"
#include "scheduler/admission.h"

namespace muster::controller {
namespace {

using Wording = std::optional<std::string>;

constexpr std::size_t kPageEntries = 1000;

struct Asker {
  const cluster::Core& core;
  const cluster::Caller& caller;

  [[nodiscard]] bool is_anothers(const Job* job) const { return job != nullptr && job->uid != caller.uid; }
};

std::string job_and_owner(const Job& job) { return fmt::format("job {} of {}", display_id(job), user_name(job.uid)); }

// Must agree with the checks in cluster/edit_job.cpp.
bool edit_needs_admin(const Asker& asker, const Job& job, const EditJob& request) {
  EditableJob edited{.spec = *job.spec, .time_limit = job.time_limit};
  if (!apply_edits(edited, request.edits, asker.core.now())) return false;
  const JobSpec& spec = edited.spec;
  if (spec.nice < std::min(job.spec->nice, 0)) return true;
  if (spec.priority != job.spec->priority && spec.priority > job.priority()) return true;
  if (!spec.time_limit || spec.time_limit == job.spec->time_limit) return false;
  if (job.state != JobState::kPending) return spec.time_limit > job.time_limit;
  const Inventory& inventory = asker.core.inventory();
  const auto exists = [&](const std::string& name) { return inventory.find_partition(name) != nullptr; };
  return asker.caller.admin && std::ranges::all_of(spec.resources->partitions, exists) &&
         (*spec.time_limit > cluster::longest_time(inventory.policy(), spec) ||
          !check_time_limit(*spec.time_limit, spec.resources, inventory));
}

bool needs_admin(const Asker& asker, const Job& job, const JobAction& action) {
  if (asker.is_anothers(&job)) return true;
  return std::visit(Overloaded{[](SuspendJob) { return true; }, [](ResumeJob) { return true; },
                               // Every hold by an admin is an admin's hold, also of a job of their own.
                               [&](ReleaseJob) { return job.hold == Hold::kByAdmin && !asker.caller.admin; },
                               [&](const EditJob& edit) { return edit_needs_admin(asker, job, edit); },
                               [](const auto&) { return false; }},
                    action);
}

std::string verb_of(const JobAction& action) {
  if (const auto* request = std::get_if<EditJob>(&action)) {
    std::vector<std::string> pairs;
    pairs.reserve(request->edits.size());
    for (const JobEdit& edit : request->edits) pairs.push_back(edit.key + "=" + in_quotes(edit.value));
    return fmt::format("set {} on", some_of(pairs));
  }
  if (const auto* signal = std::get_if<SignalJob>(&action)) return fmt::format("send signal {} to", signal->signal);
  if (const auto* requeue = std::get_if<RequeueJob>(&action)) return requeue->hold ? "requeue and hold" : "requeue";
  return std::visit(Overloaded{[](CancelJob) { return "cancel"; }, [](HoldJob) { return "hold"; },
                               [](ReleaseJob) { return "release"; }, [](SuspendJob) { return "suspend"; },
                               [](ResumeJob) { return "resume"; }, [](PromoteJob) { return "move up"; },
                               [](const ResizeJob&) { return "resize"; }, [](const auto&) { return "change"; }},
                    action);
}

// The jobs that a request reaches, of those on which it takes an admin's rights.
class Reached {
 public:
  Reached(const Asker& asker, const ChangeJobs& request) : asker_(asker), request_(request) {
    const ClusterState& state = asker.core.state();
    for (const JobRef& ref : request.filter.jobs) {
      if (ref.tasks.size() == 1) {
        if (const Job* task = state.find_task(ref.id, ref.tasks.front())) consider(*task, ref);
      } else {
        const auto counts = [&](const Job* job) { return refers_to(ref, *job) && consider(*job, ref); };
        (void)std::ranges::any_of(state.records_of(ref.id), counts);
      }
    }
    if (!request.filter.jobs.empty()) return;
    const bool own_only = !asker.caller.admin || request.filter.users == std::vector{asker.caller.uid};
    if (own_only && !may_need_admin_on_own_jobs()) return;
    std::set<JobId> named;
    for (const auto& [id, job] : state.jobs()) {
      if (has_ended(job.state) || (own_only && asker.is_anothers(&job)) || named.contains(job.submission())) continue;
      if (consider(job, {.id = job.submission()})) named.insert(job.submission());
    }
  }

  [[nodiscard]] Wording wording() const {
    if (jobs_.empty()) return std::nullopt;
    std::vector<std::string> owners;
    owners.reserve(owners_.size());
    for (const Uid owner : owners_) owners.push_back(user_name(owner));
    return fmt::format("{} job{} {} of {}", verb_of(request_.action), jobs_.size() == 1 ? "" : "s", some_of(jobs_),
                       some_of(owners));
  }

 private:
  [[nodiscard]] bool may_need_admin_on_own_jobs() const {
    return !std::holds_alternative<CancelJob>(request_.action) && !std::holds_alternative<SignalJob>(request_.action);
  }

  bool consider(const Job& job, const JobRef& ref) {
    if (!request_.filter.admits(job) || !needs_admin(asker_, job, request_.action)) return false;
    jobs_.push_back(format_job_ref(ref));
    owners_.insert(job.uid);
    return true;
  }

  const Asker& asker_;
  const ChangeJobs& request_;
  std::vector<std::string> jobs_;
  std::set<Uid> owners_;
};

Wording word(const Asker& /*asker*/, const auto& /*ordinary*/) { return std::nullopt; }

Wording word(const Asker& asker, const ChangeJobs& request) {
  // One over the limits is refused unread, and must not cost more here.
  JobFilter filter = request.filter;
  if (!filter.consolidate()) return std::nullopt;
  const auto other = std::ranges::find_if(filter.users, [&](Uid uid) { return uid != asker.caller.uid; });
  if (filter.jobs.empty() && !asker.caller.admin && other != filter.users.end()) {
    return fmt::format("{} the jobs of {}", verb_of(request.action), user_name(*other));
  }
  return Reached(asker, {.filter = std::move(filter), .action = request.action}).wording();
}

Wording word(const Asker& asker, const Submit& request) {
  if (request.trial) return std::nullopt;
  std::vector<std::string> flags;
  if (request.as_user.value_or(asker.caller.uid) != asker.caller.uid) {
    flags.push_back("--uid=" + user_name(*request.as_user));
  }
  if (request.as_group.value_or(asker.caller.gid) != asker.caller.gid) {
    flags.push_back("--gid=" + group_name(*request.as_group));
  }
  if (request.spec.nice < 0) flags.push_back(fmt::format("--nice={}", request.spec.nice));
  if (request.spec.priority.value_or(0) != 0) flags.push_back(fmt::format("--priority={}", *request.spec.priority));
  if (flags.empty()) return std::nullopt;
  return fmt::format("submit the job {} with {}", in_quotes(request.spec.name), join(flags, " "));
}

Wording word(const Asker& asker, const FinishJob& request) {
  const Job* job = asker.core.state().find(request.job);
  return asker.is_anothers(job) ? Wording("end " + job_and_owner(*job)) : std::nullopt;
}

Wording word(const Asker& asker, const CreateStep& request) {
  const JobRef& ref = request.job;
  const ClusterState& state = asker.core.state();
  const Job* job = ref.tasks.empty() ? state.find(ref.id) : state.find_task(ref.id, ref.tasks.front());
  if (!asker.is_anothers(job)) return std::nullopt;
  return fmt::format("run the step {} in {}", in_quotes(request.spec.name), job_and_owner(*job));
}

Wording word(const Asker& asker, const GetPayload& request) {
  const Job* job = asker.core.state().find(request.job);
  if (asker.is_anothers(job)) return "read the script of " + job_and_owner(*job);
  return std::nullopt;
}

Wording word(const Asker& /*asker*/, const SetHostService& request) {
  const std::string hosts = in_quotes(request.hosts);
  const std::string reason = in_quotes(request.reason);
  if (!request.service) return fmt::format("give {} the reason {}", hosts, reason);
  if (request.service == Service::kUp) return "resume " + hosts;
  return fmt::format("{} {} with the reason {}", request.service == Service::kDrain ? "drain" : "take down", hosts,
                     reason);
}

Wording word(const Asker& /*asker*/, const SetDeviceService& request) {
  const std::string device = fmt::format("the device {} of {}", in_quotes(request.device), in_quotes(request.host));
  if (request.action == DeviceAction::kDrain)
    return fmt::format("drain {} with the reason {}", device, in_quotes(request.reason));
  return (request.action == DeviceAction::kResume ? "resume " : "forget ") + device;
}

Wording word(const Asker& /*asker*/, const SetPartitionState& request) {
  constexpr std::array kStates{"UP", "DOWN", "DRAIN", "INACTIVE"};
  const std::size_t state = std::to_underlying(request.state);
  return fmt::format("set the partition {} to {}", in_quotes(request.partition),
                     state < kStates.size() ? kStates.at(state) : "an unknown state");
}

Wording word(const Asker& /*asker*/, const ChangeReservation& request) {
  const Reservation& reservation = request.reservation;
  const std::string which =
      reservation.name.empty() ? "a reservation" : "the reservation " + in_quotes(reservation.name);
  if (request.verb == ReservationVerb::kDelete) return "delete " + which;
  return fmt::format("{} {}, from {} to {}", request.verb == ReservationVerb::kCreate ? "create" : "update", which,
                     format_time(reservation.start), format_time(reservation.end));
}

Wording word(const Asker& /*asker*/, const Invite& request) {
  if (request.standby)
    return fmt::format("invite a standby controller, for {}", format_padded_duration(request.lifetime));
  return fmt::format("invite {} {} host{}{}, for {}", request.uses, request.role == Role::kLogin ? "login" : "compute",
                     request.uses == 1 ? "" : "s", request.admin ? " with admin rights" : "",
                     format_padded_duration(request.lifetime));
}

Wording word(const Asker& /*asker*/, const RemoveHosts& request) {
  return fmt::format("remove {}{}", in_quotes(request.hosts), request.force ? " by force" : "");
}

// "a quota of 16 until 2027-01-20T00:00:00", or "access to 'vision'"
std::string terms_of(const auto& petition) {
  const std::string what = petition.kind == PetitionKind::kQuota ? fmt::format("a quota of {}", petition.gpus)
                                                                 : "access to " + in_quotes(petition.account);
  return petition.until ? fmt::format("{} until {}", what, format_time(*petition.until)) : what;
}

Wording word(const Asker& asker, const FilePetition& request) {
  if (request.grant_to) return fmt::format("grant {} {}", user_name(*request.grant_to), terms_of(request));
  if (!is_granted_by_rule(asker.core, asker.caller.uid, request)) return std::nullopt;
  return fmt::format("take {}, which a rule grants", terms_of(request));
}

Wording word(const Asker& asker, const DecidePetition& request) {
  const auto found = asker.core.petitions().find(request.id);
  if (found == asker.core.petitions().end() || found->second.kind != request.kind) return std::nullopt;
  Petition petition = found->second;
  if (request.state == PetitionState::kWithdrawn && petition.uid == asker.caller.uid) return std::nullopt;
  petition.gpus = request.gpus.value_or(petition.gpus);
  if (request.until) petition.until = request.until;
  constexpr std::array kVerbs{"reopen", "approve", "deny", "withdraw", "revoke"};
  const std::size_t verb = std::to_underlying(request.state);
  return fmt::format("{} request {} of {}, for {}", verb < kVerbs.size() ? kVerbs.at(verb) : "decide", petition.id,
                     user_name(petition.uid), terms_of(petition));
}

Wording word(const Asker& asker, const AddCredential& request) {
  if (request.user.value_or(asker.caller.uid) == asker.caller.uid) return std::nullopt;
  return fmt::format("add a key or token for {}", user_name(*request.user));
}

Wording word(const Asker& asker, const RemoveCredential& request) {
  if (request.user.value_or(asker.caller.uid) == asker.caller.uid) return std::nullopt;
  return fmt::format("remove the credential {} of {}", in_quotes(request.id), user_name(*request.user));
}

Wording word(const Asker& /*asker*/, const Reload& /*request*/) { return "reload the configuration"; }
Wording word(const Asker& /*asker*/, const TestNotices& /*request*/) { return "send trial notices"; }
Wording word(const Asker& /*asker*/, const RetryNotices& /*request*/) { return "have notices tried again"; }
Wording word(const Asker& /*asker*/, const NoteAction& request) { return request.action; }

// `muster doctor --cluster` asks this for anyone, and makes do with a refusal.
Wording word(const Asker& asker, const RecheckHosts& /*request*/) {
  return asker.caller.admin ? Wording("have every host checked") : std::nullopt;
}

// An admin's reading is not recorded, or following the log would fill it.
Wording word(const Asker& asker, const ListAudit& /*request*/) {
  return asker.caller.admin ? std::nullopt : Wording("read the audit log");
}

}  // namespace

std::optional<std::string> admin_action(const cluster::Core& core, const cluster::Caller& caller,
                                        const wire::RequestBody& request) {
  const Asker asker{.core = core, .caller = caller};
  Wording action = std::visit([&](const auto& body) { return word(asker, body); }, request);
  if (action && action->size() > limits::kLabelBytes) action = action->substr(0, limits::kLabelBytes) + "...";
  return action;
}

Result<AuditPage> list_audit(store::Store& store, const cluster::Caller& caller, const ListAudit& query) {
  MUSTER_TRY(check_admin(caller, "read the audit log"));
  AuditPage page;
  MUSTER_TRY(store.scan_audit(query.after, query.from, [&](AuditEntry entry) {
    page.more = page.entries.size() == kPageEntries;
    if (!page.more) page.entries.push_back(std::move(entry));
    return !page.more;
  }));
  return page;
}

}  // namespace muster::controller
