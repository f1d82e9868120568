#include "cluster/fitness.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/limits.h"
#include "model/check_round.h"
#include "model/consensus.h"

namespace muster::cluster {
namespace {

// Cuts the texts to length, and returns about the memory that they and their owner take.
std::size_t shorten(std::initializer_list<std::string*> texts) {
  std::size_t bytes = 64;
  for (std::string* text : texts) {
    text->resize(std::min(text->size(), limits::kLabelBytes));
    bytes += text->size();
  }
  return bytes;
}

template <class Item>
void bound_list(std::vector<Item>& items, auto shorten_item, auto importance) {
  const auto first_excess = [&] {
    std::size_t bytes = 0;
    return std::ranges::find_if(items, [&](Item& item) { return (bytes += shorten_item(item)) > kCheckupListBytes; });
  };
  if (first_excess() == items.end()) return;
  std::ranges::stable_sort(items, std::greater(), importance);
  items.erase(first_excess(), items.end());
}

// A report comes from another machine.
void bound(Checkup& checkup) {
  for (Check& check : checkup.checks) check.grade = std::min(check.grade, Grade::kFail);
  bound_list(
      checkup.checks, [](Check& check) { return shorten({&check.name, &check.found, &check.remedy}); }, &Check::grade);
  bound_list(checkup.facts, [](Fact& fact) { return shorten({&fact.name, &fact.value}); }, &Fact::must_match);
  if (!checkup.hardware) return;
  Hardware& hardware = *checkup.hardware;
  hardware.cpus = std::clamp(hardware.cpus, {}, whole(limits::kCount));
  hardware.memory = std::clamp(hardware.memory, {}, {limits::kMemoryMebibytes});
  bound_list(hardware.numa_nodes, [](NumaNode& node) { return shorten({&node.cpus}); }, &NumaNode::memory);
}

// Not that of a host that has left.
bool counts(const Core& core, const Checkup& checkup) {
  return core.find_member(checkup.host) != nullptr || core.inventory().find_host(checkup.host) != nullptr;
}

Checkup latest_of(const Core& core, const std::string& host) {
  const auto found = core.checkups().find(host);
  return found != core.checkups().end() ? found->second : Checkup{};
}

Consensus consensus_of(const Core& core) {
  Consensus consensus;
  for (const auto& [host, checkup] : core.checkups()) {
    if (counts(core, checkup)) consensus.hear(checkup);
  }
  return consensus;
}

// The hosts that last gave this value.
std::vector<const Checkup*> holders_of(const Core& core, const Fact& fact) {
  std::vector<const Checkup*> holders;
  for (const auto& [host, checkup] : core.checkups()) {
    const Fact* held = find_fact(checkup, fact.name);
    if (held != nullptr && held->must_match && held->value == fact.value && counts(core, checkup))
      holders.push_back(&checkup);
  }
  return holders;
}

// Where a host could not look, what it saw before stands. Otherwise a file server's restart would cost every good
// host its seniority, and leave a wrongly mounted one as the reference.
void carry_over(const Checkup& earlier, Checkup& checkup) {
  if (is_missed_round(checkup)) {
    checkup.hardware = earlier.hardware;
    checkup.facts = earlier.facts;
    std::ranges::copy_if(earlier.checks, std::back_inserter(checkup.checks),
                         [](const Check& check) { return check.name != kRoundCheck; });
    return;
  }
  for (const Check& check : checkup.checks) {
    const Fact* fact = check.grade == Grade::kPass ? nullptr : find_fact(earlier, check.name);
    if (fact != nullptr && fact->must_match && find_fact(checkup, check.name) == nullptr)
      checkup.facts.push_back(*fact);
  }
}

// A host has left the right value for `fresh`. Either it has gone wrong, or the value has changed for all, as when a
// folder's marker is deleted. That is taken to be so when the last host that can answer has followed the others; those
// that are switched off then lose their say. Returns whether it is so.
bool value_has_moved(Core& core, const std::string& host, const Fact& old, const Fact& fresh) {
  std::vector<const Checkup*> left_behind = holders_of(core, old);
  std::erase_if(left_behind, [&](const Checkup* holder) { return holder->host == host; });
  const auto can_answer = [&](const Checkup* holder) {
    if (core.inventory().find_host(holder->host) != nullptr) return core.is_connected(holder->host);
    return core.now() - holder->time < core.settings().host_lost_wait;  // The core does not see a login host's link.
  };
  if (std::ranges::any_of(left_behind, can_answer)) return false;
  if (!left_behind.empty() && holders_of(core, fresh).empty()) return false;
  for (const Checkup* holder : left_behind) {
    Checkup outdated = *holder;
    std::erase_if(outdated.facts, [&](const Fact& fact) { return fact.name == old.name; });
    core.put_checkup(std::move(outdated));
  }
  return true;
}

// Since when a host's new value for a fact that must match counts as held.
TimePoint seniority_of(Core& core, const std::string& host, const Fact* old, const Fact& fresh) {
  const Consensus consensus = consensus_of(core);
  const Consensus::Reference* right = consensus.find(fresh.name);
  if (right == nullptr) return core.now();
  // Shared by all who have the right value, so that it outlasts the first of them.
  if (fresh.value == right->value) return right->since;
  if (old != nullptr && old->value == right->value && value_has_moved(core, host, *old, fresh)) return right->since;

  // One side may merely have looked before the other: ask both again, so that this is settled at once.
  core.send(host, Recheck{});
  for (const Checkup* holder : holders_of(core, {.name = fresh.name, .value = right->value})) {
    if (holder->host == host || !core.is_connected(holder->host)) continue;
    core.send(holder->host, Recheck{});
    break;
  }
  return std::max(core.now(), right->since + Milliseconds{1});
}

void date_facts(Core& core, const Checkup& earlier, Checkup& checkup) {
  for (Fact& fact : checkup.facts) {
    const Fact* old = find_fact(earlier, fact.name);
    if (old != nullptr && old->must_match != fact.must_match) old = nullptr;
    if (old != nullptr && old->value == fact.value) {
      fact.since = old->since;
    } else {
      fact.since = fact.must_match ? seniority_of(core, checkup.host, old, fact) : core.now();
    }
  }
}

// Only for a joined host: several agents on the controller's own may stand for hosts of any size.
void compare_declared_size(const Core& core, Checkup& checkup) {
  const Host* host = core.inventory().find_host(checkup.host);
  if (host == nullptr || core.find_member(checkup.host) == nullptr || !checkup.hardware || is_missed_round(checkup))
    return;
  if (host->config.is_for_pilots()) return;  // Its size is what the site has given.
  if (auto excess = check_declared_size(host->config.cpus, host->config.memory, *checkup.hardware))
    checkup.checks.push_back(*std::move(excess));
}

void judge(Core& core, const Checkup& checkup, const Consensus& consensus) {
  const Host* host = core.inventory().find_host(checkup.host);
  if (host == nullptr || (host->status.service != Service::kUp && !host->status.drained_by_checks)) return;
  std::vector<Check> checks = consensus.mismatches(checkup);
  checks.insert(checks.begin(), checkup.checks.begin(), checkup.checks.end());
  const std::string reason = summarise_failures(checks).substr(0, limits::kLabelBytes);
  const bool unfit = !reason.empty();
  if (unfit == host->status.drained_by_checks && (!unfit || reason == host->status.reason)) return;

  HostStatus status = host->status;
  if (unfit != status.drained_by_checks) status.reason_time = unfit ? std::optional(core.now()) : std::nullopt;
  status.service = unfit ? Service::kDrain : Service::kUp;
  status.reason = reason;
  status.reason_by = 0;
  status.drained_by_checks = unfit;
  core.set_host_status(std::move(status));
}

bool has_facts_to_match(const Checkup& checkup) { return std::ranges::any_of(checkup.facts, &Fact::must_match); }

}  // namespace

void host_checked(Core& core, const std::string& host, Checkup checkup) {
  checkup.host = host;
  checkup.time = core.now();
  if (!counts(core, checkup)) return;
  const Checkup earlier = latest_of(core, host);
  bound(checkup);
  carry_over(earlier, checkup);
  bound(checkup);  // Or what is carried over could grow from round to round.
  date_facts(core, earlier, checkup);
  compare_declared_size(core, checkup);
  core.put_checkup(checkup);

  // Most reports repeat the last, and must not cost a look at every host.
  const bool first = core.is_connected(host) && core.links().at(host).unchecked;
  if (!has_facts_to_match(checkup) && !has_facts_to_match(earlier)) {
    judge(core, checkup, {});
  } else if (first || checkup.facts != earlier.facts || checkup.checks != earlier.checks) {
    judge_hosts(core);
  }
  if (first) core.change_link(host, [](AgentLink& link) { link.unchecked = false; });
}

void judge_hosts(Core& core) {
  const Consensus consensus = consensus_of(core);
  for (const auto& [host, checkup] : core.checkups()) {
    if (counts(core, checkup)) judge(core, checkup, consensus);
  }
}

}  // namespace muster::cluster
