#include "cluster/enrolment.h"

#include <algorithm>
#include <iterator>

namespace muster::cluster {
namespace {

std::set<std::string_view> granted_accounts(const Core& core, Uid uid) {
  std::set<std::string_view> accounts;
  for (const auto& [id, petition] : core.petitions()) {
    if (petition.uid == uid && petition.kind == PetitionKind::kAccess && petition.is_in_force(core.now()))
      accounts.insert(petition.account);
  }
  return accounts;
}

// Each of the two comes from the nearest account that gives it.
void add_qos(const Policy& policy, Enrolment& enrolment) {
  for (const AccountConfig* account : policy.lineage(enrolment.account)) {
    if (enrolment.qos.empty()) enrolment.qos = account->qos;
    if (enrolment.default_qos.empty()) enrolment.default_qos = account->default_qos;
  }
  if (enrolment.qos.empty()) {
    for (const QosConfig& qos : policy.qos) enrolment.qos.push_back(qos.name);
  }
  const auto is_allowed = [&](const std::string& name) { return std::ranges::count(enrolment.qos, name) > 0; };
  if (enrolment.qos.empty() || is_allowed(enrolment.default_qos)) return;
  const auto usual = std::ranges::find_if(policy.qos, &QosConfig::is_default);
  enrolment.default_qos = usual != policy.qos.end() && is_allowed(usual->name) ? usual->name : enrolment.qos.front();
}

}  // namespace

std::vector<Enrolment> enrolments_of(const Core& core, const Person& person) {
  const Policy& policy = core.policy();
  if (policy.accounts.empty()) return {};
  const std::set<std::string_view> granted = granted_accounts(core, person.uid);
  std::vector<Enrolment> found;
  std::vector<Enrolment> as_sponsor;
  std::vector<Enrolment> by_grant;  // These come after the file's, so that a member's default stays.
  std::optional<Enrolment> open_to_all;
  for (const AccountConfig& account : policy.accounts) {
    const bool is_sponsor = std::ranges::count(account.sponsors, person.name) > 0;
    const auto enrolment = [&] {
      return Enrolment{.account = account.name, .user = person.name, .uid = person.uid, .sponsor = is_sponsor};
    };
    if (std::ranges::count(account.members, person.name) > 0 ||
        std::ranges::find_first_of(account.groups, person.groups) != account.groups.end()) {
      found.push_back(enrolment());
    } else if (is_sponsor) {
      as_sponsor.push_back(enrolment());
    } else if (granted.contains(account.name)) {
      by_grant.push_back(enrolment());
    } else if (account.name == policy.default_account) {
      open_to_all = enrolment();
    }
  }
  for (auto* later : {&as_sponsor, &by_grant}) std::ranges::move(*later, std::back_inserter(found));
  if (open_to_all) found.push_back(*std::move(open_to_all));
  for (Enrolment& enrolment : found) add_qos(policy, enrolment);
  if (!found.empty()) found.front().is_default = true;
  return found;
}

}  // namespace muster::cluster
