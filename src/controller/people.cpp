#include "controller/people.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/system.h"
#include "cluster/enrolment.h"
#include "launch/groups.h"
#include "scheduler/fair_share.h"

namespace muster::controller {
namespace {

using Clock = std::chrono::steady_clock;

// Gives what `ask` last gave for the key, unless that is stale.
template <class Key, class Value>
class Memo {
 public:
  Value get(const Key& key, const auto& ask) {
    const Clock::time_point now = Clock::now();
    if (const auto found = entries_.find(key); found != entries_.end() && now < found->second.stale)
      return found->second.value;
    if (entries_.size() >= kMostEntries) entries_.clear();
    Value value = ask(key);
    entries_.insert_or_assign(key, Entry{.value = value, .stale = Clock::now() + lifetime()});
    return value;
  }

 private:
  static constexpr std::size_t kMostEntries = 16'384;

  // Everything else waits for the directory, so each of many entries is asked for less often.
  [[nodiscard]] Milliseconds lifetime() const {
    return std::clamp<Milliseconds>(Milliseconds{60} * std::ssize(entries_), Seconds{10}, Seconds{60});
  }

  struct Entry {
    Value value;
    Clock::time_point stale;
  };
  std::map<Key, Entry> entries_;
};

// Unlike group_name(), this recovers from a directory that did not answer once.
std::string name_of_group(Gid gid) {
  static Memo<Gid, std::string> names;
  return names.get(gid, [](Gid wanted) {
    const group* found = ::getgrgid(wanted);
    return found != nullptr ? std::string(found->gr_name) : std::to_string(wanted);
  });
}

Person ask_for_person(Uid uid) {
  const std::optional<Account> account = find_account(uid);
  if (!account) return {.uid = uid, .name = std::to_string(uid)};
  Person person{.uid = uid, .name = account->name};
  for (const Gid gid : launch::groups_of(account->name, account->gid)) person.groups.push_back(name_of_group(gid));
  return person;
}

void add_named(std::set<Uid>& users, const std::vector<std::string>& names) {
  static Memo<std::string, Result<Uid>> ids;
  for (const std::string& name : names) {
    if (const Result<Uid> uid = ids.get(name, parse_user)) users.insert(*uid);
  }
}

// A group's entry leaves out those whose main group it is. A directory may be too large to walk, or refuse to be: the
// users that this misses are still members, and are listed once they have jobs.
void add_by_main_group(std::set<Uid>& users, const std::set<Gid>& groups) {
  const Clock::time_point deadline = Clock::now() + Milliseconds{200};
  ::setpwent();
  for (const passwd* user = ::getpwent(); user != nullptr && Clock::now() < deadline; user = ::getpwent()) {
    if (groups.contains(user->pw_gid)) users.insert(user->pw_uid);
  }
  ::endpwent();
}

std::set<Uid> ask_for_members(const std::set<std::string>& groups) {
  std::set<Uid> users;
  std::set<Gid> gids;
  for (const std::string& name : groups) {
    const group* found = ::getgrnam(name.c_str());
    if (found == nullptr) continue;
    gids.insert(found->gr_gid);
    std::vector<std::string> members;
    for (char* const* member = found->gr_mem; *member != nullptr; ++member) members.emplace_back(*member);
    add_named(users, members);
  }
  if (!gids.empty()) add_by_main_group(users, gids);
  return users;
}

// Whoever the policy names, has been let into an account, or has run or queued a job.
std::set<Uid> known_users(const cluster::Core& core) {
  static Memo<std::set<std::string>, std::set<Uid>> members;
  std::set<std::string> groups;
  std::set<Uid> users;
  for (const AccountConfig& account : core.policy().accounts) {
    add_named(users, account.members);
    add_named(users, account.sponsors);
    groups.insert(account.groups.begin(), account.groups.end());
  }
  users.merge(members.get(groups, ask_for_members));
  for (const auto& [id, petition] : core.petitions()) {
    if (petition.kind == PetitionKind::kAccess && petition.is_in_force(core.now())) users.insert(petition.uid);
  }
  for (const auto& [payer, entry] : core.state().usage.entries()) users.insert(payer.uid);
  for (const auto& [resources, queue] : core.state().queues()) {
    for (const auto& [terms, line] : queue.lines) users.insert(terms.uid);
  }
  return users;
}

// Each user in each of their accounts, which are also added to `enrolments`.
std::vector<Payer> payers_among(const cluster::Core& core, const std::set<Uid>& users,
                                std::vector<Enrolment>& enrolments) {
  std::vector<Payer> payers;
  for (const Uid uid : users) {
    if (core.policy().accounts.empty()) {
      payers.push_back({.uid = uid});
      continue;
    }
    for (Enrolment& enrolment : enrolments_of(core, look_up_person(uid))) {
      payers.push_back({.account = enrolment.account, .uid = uid});
      enrolments.push_back(std::move(enrolment));
    }
  }
  return payers;
}

}  // namespace

Person look_up_person(Uid uid) {
  static Memo<Uid, Person> people;
  return people.get(uid, ask_for_person);
}

PolicyView describe_policy(const cluster::Core& core, const cluster::Caller& caller, const DescribePolicy& query) {
  PolicyView view{.cluster = core.settings().name, .policy = core.policy(), .time = core.now()};
  for (const Partition& partition : core.inventory().partitions()) view.partitions.push_back(partition.config);
  if (!query.with_people) return view;

  std::set<Uid> users = known_users(core);
  const std::span asked = std::span(query.users).first(std::min(query.users.size(), limits::kFilterValues));
  users.insert(asked.begin(), asked.end());
  if (find_account(caller.uid)) users.insert(caller.uid);  // A host that asks is no user.
  view.shares = FairShare(core.state(), core.now()).views(payers_among(core, users, view.enrolments));
  return view;
}

std::vector<Payer> known_payers(const cluster::Core& core) {
  std::vector<Enrolment> enrolments;
  return payers_among(core, known_users(core), enrolments);
}

}  // namespace muster::controller
