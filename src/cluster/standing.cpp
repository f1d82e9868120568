#include "cluster/standing.h"

#include <algorithm>

#include "cluster/enrolment.h"
#include "cluster/petitions.h"
#include "scheduler/fair_share.h"
#include "scheduler/quota.h"

namespace muster::cluster {
namespace {

// Whether a job of the person's that charges this account could come under the limit.
bool can_meet(const Core& core, const Limit& limit, const Person& person, const Enrolment& enrolment) {
  if (limit.scope == LimitScope::kAccount) return core.policy().is_within(enrolment.account, limit.name);
  if (limit.scope == LimitScope::kQos)
    return enrolment.qos.empty() || std::ranges::count(enrolment.qos, limit.name) > 0;
  if (limit.scope != LimitScope::kPartition) return true;
  const Partition* partition = core.inventory().find_partition(limit.name);
  if (partition == nullptr) return false;
  const Audience& audience = partition->config.policy.open_to;
  return audience.empty() || core.policy().includes(audience, person, enrolment.account);
}

std::vector<LimitUse> limits_in_use(const Core& core, const Person& person, std::span<const Enrolment> enrolments) {
  const std::vector<Limit>& limits = core.policy().limits;
  std::vector<LimitUse> uses;
  for (std::uint32_t index = 0; index < limits.size(); ++index) {
    const Limit& limit = limits[index];
    for (const Enrolment& enrolment : enrolments) {
      if (!can_meet(core, limit, person, enrolment)) continue;
      const Counter counter{.limit = index,
                            .uid = limit.per == LimitPer::kUser ? person.uid : Uid{},
                            .account = limit.per == LimitPer::kAccount ? enrolment.account : ""};
      uses.push_back({.limit = limit,
                      .account = counter.account,
                      .used = in_whole_units(limit, core.state().limits().tally(counter).amount)});
      if (limit.per != LimitPer::kAccount) break;
    }
  }
  return uses;
}

std::vector<Petition> visible_petitions(const Core& core, const Caller& caller, Uid uid) {
  const bool sees_all = caller.admin || caller.uid == uid;
  std::vector<Petition> found;
  for (const auto& [id, petition] : core.petitions()) {
    if (petition.uid != uid || !(sees_all ? is_current(petition, core.now()) : petition.is_in_force(core.now())))
      continue;
    found.push_back(petition);
    if (!sees_all) found.back().why = found.back().answer = "";
  }
  return found;
}

}  // namespace

Result<Standing> standing_of(const Core& core, const Caller& caller, const GetStanding& query,
                             std::vector<Payer> payers) {
  const Person person = core.look_up(query.uid);
  std::vector<Enrolment> enrolments = enrolments_of(core, person);
  if (enrolments.empty()) enrolments.emplace_back();  // Their jobs count against the top of the tree.

  const QuotaUse use = quota_use(core.state(), query.uid, core.now());
  Standing standing{.uid = query.uid,
                    .gpus_within = use.within,
                    .gpus_beyond = use.beyond,
                    .gpus_outside = use.outside,
                    .petitions = visible_petitions(core, caller, query.uid),
                    .limits = limits_in_use(core, person, enrolments),
                    .grant_rules = grant_rules_for(core, query.uid),
                    .asked_by_admin = caller.admin};
  for (const JobId id : use.jobs_beyond) standing.jobs_beyond.push_back(display_id(core.job(id)));
  for (const Enrolment& enrolment : enrolments) {
    standing.quotas.push_back(
        {.account = enrolment.account, .gpus = quota_of(core.state(), query.uid, enrolment.account, core.now())});
    payers.push_back({.account = enrolment.account, .uid = query.uid});
  }
  standing.shares = FairShare(core.state(), core.now()).views(payers);
  std::erase_if(standing.shares, [&](const ShareView& share) { return share.uid != query.uid; });
  return standing;
}

}  // namespace muster::cluster
