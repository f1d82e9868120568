#include "cluster/petitions.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/announcements.h"
#include "cluster/enrolment.h"
#include "cluster/review.h"

namespace muster::cluster {
namespace {

constexpr std::size_t kPagePetitions = 500;

// "For 3 days" is turned into a time by the clock of the user's host, which may be ahead.
constexpr Seconds kClockSlack{60};

bool is_quota(PetitionKind kind) { return kind == PetitionKind::kQuota; }
std::string_view command_for(PetitionKind kind) { return is_quota(kind) ? "muster quota" : "muster access"; }

bool is_open(const Petition& petition, TimePoint now) {
  return petition.state == PetitionState::kOpen && is_current(petition, now);
}

std::vector<const Petition*> petitions_of(const Core& core, Uid uid) {
  std::vector<const Petition*> found;
  for (const auto& [id, petition] : core.petitions()) {
    if (petition.uid == uid) found.push_back(&petition);
  }
  return found;
}

// The user's open one for the same thing.
const Petition* find_open_twin(const Core& core, const Petition& wanted) {
  for (const Petition* petition : petitions_of(core, wanted.uid)) {
    if (petition->kind == wanted.kind && petition->account == wanted.account && is_open(*petition, core.now()))
      return petition;
  }
  return nullptr;
}

bool may_decide(const Core& core, const Caller& caller, const Petition& petition) {
  if (caller.admin || is_quota(petition.kind)) return caller.admin;
  const std::string name = core.look_up(caller.uid).name;
  return std::ranges::any_of(core.policy().lineage(petition.account), [&](const AccountConfig* account) {
    return std::ranges::count(account->sponsors, name) > 0;
  });
}

Result<> check_decider(const Core& core, const Caller& caller, const Petition& petition) {
  if (is_quota(petition.kind)) return check_admin(caller, "decide on a quota");
  if (may_decide(core, caller, petition)) return {};
  return fail(Errc::kDenied, "Access/permission denied",
              "only an admin, or a sponsor of the account or of one above it, may decide who joins it");
}

Result<> check_text(std::string_view text) {
  if (text.size() <= limits::kLabelBytes) return {};
  return fail(Errc::kTooLarge,
              fmt::format("the reason has {} bytes, and may have {}", text.size(), limits::kLabelBytes), "shorten it");
}

Result<> check_end(std::optional<TimePoint> until, TimePoint now) {
  if (!until || (*until > now && *until <= now + std::chrono::days{limits::kDays})) return {};
  return fail(Errc::kBadValue, *until > now ? "the end is too far away" : "the end has already passed",
              "give a time to come, as in --for=3d or --until=2027-01-20");
}

Result<std::string> declared_name(const Policy& policy, std::string_view wanted) {
  if (policy.accounts.empty())
    return fail(Errc::kNotFound, "this cluster has no accounts to join", "anyone may submit jobs as it is");
  std::vector<std::string_view> names;
  for (const AccountConfig& account : policy.accounts) {
    if (equals_ignoring_case(account.name, wanted)) return account.name;
    names.push_back(account.name);
  }
  const auto near = nearest(wanted, names);
  return fail(Errc::kNotFound, fmt::format("there is no account {}", in_quotes(wanted)),
              near ? fmt::format("did you mean {}?", *near) : "`muster access` lists them");
}

// The grant of access that this one would carry on.
const Petition* find_shorter_grant(const Core& core, const Petition& wanted) {
  for (const Petition* each : is_quota(wanted.kind) ? std::vector<const Petition*>() : petitions_of(core, wanted.uid)) {
    if (each->account == wanted.account && each->is_in_force(core.now()) && each->until &&
        *each->until < wanted.until.value_or(TimePoint::max()))
      return each;
  }
  return nullptr;
}

Result<> check_access(const Core& core, const Petition& petition) {
  MUSTER_TRY(declared_name(core.policy(), petition.account));
  if (find_shorter_grant(core, petition) != nullptr) return {};
  const Person person = core.look_up(petition.uid);
  if (std::ranges::count(enrolments_of(core, person), petition.account, &Enrolment::account) == 0) return {};
  return wrong_state(fmt::format("{} may use the account {} already", person.name, petition.account),
                     fmt::format("submit jobs with --account={}", petition.account));
}

// The smallest of the user's quotas, without grants.
std::optional<std::uint32_t> usual_quota(const Core& core, const Person& person) {
  const std::vector<Enrolment> enrolments = enrolments_of(core, person);
  std::optional<std::uint32_t> least = enrolments.empty() ? core.policy().quota : std::nullopt;
  for (const Enrolment& enrolment : enrolments) {
    const std::optional<std::uint32_t> quota = core.policy().quota_in(enrolment.account);
    if (quota && (!least || quota < least)) least = quota;
  }
  return least;
}

Result<> check_quota(const Core& core, const Petition& petition) {
  const Person person = core.look_up(petition.uid);
  const std::optional<std::uint32_t> usual = usual_quota(core, person);
  if (!usual) return wrong_state(fmt::format("no quota applies to {}", person.name), "there is nothing to ask for");
  if (petition.gpus <= *usual) {
    return fail(Errc::kBadValue, fmt::format("the usual quota of {} is {} already", person.name, *usual),
                "give the number of GPUs that are needed in all, and not only the extra ones");
  }
  if (petition.gpus > limits::kCount)
    return fail(Errc::kTooLarge, fmt::format("a quota may be {} GPUs at most", limits::kCount), "ask for fewer");
  for (const Limit& limit : core.policy().limits) {
    const bool binds = limit.scope == LimitScope::kCluster && limit.measure == Measure::kGpus &&
                       limit.gpu_type.empty() && (limit.per == LimitPer::kUser || limit.per == LimitPer::kAll);
    if (!binds || petition.gpus <= limit.most) continue;
    return fail(Errc::kNeverFits, fmt::format("no quota lifts the limit of {}", describe(limit)),
                "ask for fewer, or have an admin change the limit in muster.toml");
  }
  return {};
}

Result<> check_terms(const Core& core, const Petition& petition) {
  MUSTER_TRY(check_end(petition.until, core.now()));
  return is_quota(petition.kind) ? check_quota(core, petition) : check_access(core, petition);
}

Result<> check_daily_bound(const Core& core, Uid uid) {
  const auto is_recent = [&](const Petition* petition) { return petition->filed + std::chrono::days{1} > core.now(); };
  if (std::cmp_less(std::ranges::count_if(petitions_of(core, uid), is_recent), kPetitionsPerUserAndDay)) return {};
  return fail(Errc::kTooLarge, fmt::format("you have made {} requests within a day", kPetitionsPerUserAndDay),
              "try again tomorrow, or ask an admin for a grant");
}

Result<> check_room_to_wait(const Core& core, const Petition& petition) {
  if (const Petition* twin = find_open_twin(core, petition)) {
    return wrong_state(fmt::format("your request {} is still open", twin->id),
                       fmt::format("wait for its answer, or `{} withdraw {}`", command_for(twin->kind), twin->id));
  }
  const auto waits = [&](const Petition* each) { return is_open(*each, core.now()); };
  if (std::cmp_less(std::ranges::count_if(petitions_of(core, petition.uid), waits), kOpenPetitionsPerUser)) return {};
  return fail(Errc::kTooLarge, fmt::format("you have {} open requests", kOpenPetitionsPerUser),
              "withdraw one; `muster access list` shows them");
}

// One that an admin has revoked keeps rules from granting until it would have ended, or the user could undo that.
bool has_rested(const Petition& earlier, Seconds rest, TimePoint now) {
  if (!is_quota(earlier.kind) || !earlier.until) return true;
  if (earlier.state == PetitionState::kGranted) return rest == Seconds{0} || *earlier.until + rest <= now;
  if (earlier.state != PetitionState::kRevoked) return true;
  return (earlier.decided_by == earlier.uid ? earlier.decided.value_or(now) : *earlier.until) + rest <= now;
}

Petition record(Core& core, Petition petition) {
  core.put_petition(petition);
  announce(core, petition);
  return petition;
}

Petition settle(Core& core, Petition petition, PetitionState state, std::optional<Uid> decider) {
  // One grant at a time, so that revoking it ends the membership.
  if (const Petition* shorter = state == PetitionState::kGranted ? find_shorter_grant(core, petition) : nullptr) {
    Petition replaced = *shorter;
    replaced.until = core.now();
    core.put_petition(replaced);
  }
  petition.state = state;
  petition.decided = core.now();
  petition.decided_by = decider;
  record(core, petition);
  if (!is_quota(petition.kind)) review_waiting_jobs(core, petition.uid);
  return petition;
}

// It answers the user's open request, if there is one.
Result<Petition> grant_outright(Core& core, const Caller& caller, Petition petition) {
  MUSTER_TRY(check_decider(core, caller, petition));
  MUSTER_TRY(check_terms(core, petition));
  petition.answer = std::exchange(petition.why, "");
  if (const Petition* twin = find_open_twin(core, petition)) {
    petition.id = twin->id;
    petition.filed = twin->filed;
    petition.why = twin->why;
  }
  return settle(core, std::move(petition), PetitionState::kGranted, caller.uid);
}

std::unexpected<Error> not_open(const Petition& petition) {
  if (petition.state != PetitionState::kGranted) {
    return wrong_state(fmt::format("request {} is closed", petition.id),
                       fmt::format("`{} list --all` shows how", command_for(petition.kind)));
  }
  return wrong_state(fmt::format("request {} has been granted already", petition.id),
                     fmt::format("while it lasts, `{} revoke {}` ends it", command_for(petition.kind), petition.id));
}

Result<Petition> withdraw(Core& core, const Caller& caller, Petition petition) {
  if (petition.uid != caller.uid) {
    return fail(Errc::kDenied, "Access/permission denied",
                "the request is another user's; whoever decides it can deny or revoke it");
  }
  const bool granted = petition.is_in_force(core.now());
  if (!granted && petition.state != PetitionState::kOpen) return not_open(petition);
  return settle(core, std::move(petition), granted ? PetitionState::kRevoked : PetitionState::kWithdrawn, caller.uid);
}

}  // namespace

bool is_current(const Petition& petition, TimePoint now) {
  return petition.is_in_force(now) ||
         (petition.state == PetitionState::kOpen && (!petition.until || now < *petition.until));
}

std::optional<TimePoint> mind_end_of_access(Core& core, const Job& job) {
  if (job.spec->account.empty() || job.is_barred()) return std::nullopt;
  for (const auto& [id, petition] : core.petitions() | std::views::reverse) {
    if (petition.uid != job.uid || petition.state != PetitionState::kGranted || petition.account != job.spec->account)
      continue;
    if (petition.is_in_force(core.now())) return petition.until;
    review_job(core, job.id);
    break;
  }
  return std::nullopt;
}

std::vector<GrantRule> grant_rules_for(const Core& core, Uid uid) {
  const Policy& policy = core.policy();
  const Person person = core.look_up(uid);
  const std::vector<Enrolment> enrolments = enrolments_of(core, person);
  std::vector<GrantRule> rules;
  for (const GrantRule& rule : policy.grant_rules) {
    const auto through = [&](const Enrolment& each) { return policy.includes(rule.open_to, person, each.account); };
    if (rule.open_to.empty() || through({}) || std::ranges::any_of(enrolments, through)) rules.push_back(rule);
  }
  return rules;
}

bool is_granted_by_rule(const Core& core, Uid uid, const FilePetition& request) {
  if (!is_quota(request.kind) || !request.until) return false;
  const std::vector<const Petition*> earlier = petitions_of(core, uid);
  return std::ranges::any_of(grant_rules_for(core, uid), [&](const GrantRule& rule) {
    return request.gpus <= rule.gpus && *request.until <= core.now() + rule.span + kClockSlack &&
           std::ranges::all_of(earlier, [&](const Petition* each) { return has_rested(*each, rule.rest, core.now()); });
  });
}

Result<Petition> file_petition(Core& core, const Caller& caller, const FilePetition& request) {
  if (request.kind > PetitionKind::kAccess) return fail(Errc::kBadValue, "the controller does not know such requests");
  MUSTER_TRY(check_text(request.why));
  Petition petition{.id = core.petitions().empty() ? 1 : core.petitions().rbegin()->first + 1,
                    .kind = request.kind,
                    .uid = request.grant_to.value_or(caller.uid),
                    .gpus = is_quota(request.kind) ? request.gpus : 0,
                    .until = request.until,
                    .why = std::string(trim(request.why)),
                    .filed = core.now()};
  if (!is_quota(request.kind)) {
    MUSTER_ASSIGN(petition.account, declared_name(core.policy(), request.account));
  }
  if (request.grant_to) return grant_outright(core, caller, std::move(petition));

  MUSTER_TRY(check_terms(core, petition));
  if (is_quota(request.kind) && petition.why.empty())
    return fail(Errc::kBadValue, "the request gives no reason", "add one, as in --why='paper deadline'");
  MUSTER_TRY(check_daily_bound(core, caller.uid));
  if (is_granted_by_rule(core, caller.uid, request))
    return settle(core, std::move(petition), PetitionState::kGranted, std::nullopt);
  MUSTER_TRY(check_room_to_wait(core, petition));
  return record(core, std::move(petition));
}

Result<Petition> decide_petition(Core& core, const Caller& caller, const DecidePetition& request) {
  const auto found = core.petitions().find(request.id);
  if (found == core.petitions().end() || found->second.kind != request.kind) {
    return fail(Errc::kNotFound,
                fmt::format("there is no request {} for {}", request.id, is_quota(request.kind) ? "a quota" : "access"),
                fmt::format("`{} list` shows them", command_for(request.kind)));
  }
  MUSTER_TRY(check_text(request.answer));
  Petition petition = found->second;
  petition.answer = trim(request.answer);
  if (request.state == PetitionState::kWithdrawn) return withdraw(core, caller, std::move(petition));

  MUSTER_TRY(check_decider(core, caller, petition));
  if (request.state == PetitionState::kRevoked) {
    if (!petition.is_in_force(core.now())) {
      return wrong_state(fmt::format("request {} is not a grant in force", petition.id),
                         fmt::format("`{} deny` turns down an open one", command_for(petition.kind)));
    }
  } else if (petition.state != PetitionState::kOpen) {
    return not_open(petition);
  } else if (request.state == PetitionState::kGranted) {
    if (request.gpus && is_quota(petition.kind)) petition.gpus = *request.gpus;
    if (request.until) petition.until = request.until;
    MUSTER_TRY(check_terms(core, petition));
  } else if (request.state != PetitionState::kDenied) {
    return fail(Errc::kBadValue, "the controller does not know that decision");
  }
  return settle(core, std::move(petition), request.state, caller.uid);
}

Result<PetitionPage> list_petitions(const Core& core, const Caller& caller, const ListPetitions& query) {
  PetitionPage page;
  for (auto entry = core.petitions().upper_bound(query.after); entry != core.petitions().end() && !page.more; ++entry) {
    const Petition& petition = entry->second;
    if (petition.kind != query.kind || (!query.with_past && !is_current(petition, core.now()))) continue;
    if (petition.uid != caller.uid && !may_decide(core, caller, petition)) continue;
    page.more = page.petitions.size() == kPagePetitions;
    if (!page.more) page.petitions.push_back(petition);
  }
  return page;
}

}  // namespace muster::cluster
