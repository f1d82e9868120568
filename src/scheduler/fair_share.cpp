#include "scheduler/fair_share.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace muster {
namespace {

constexpr std::size_t kTop = 0;

// More than either of these is a backlog. Work is counted in periods of overdue_after on the whole cluster.
constexpr std::size_t kMostWaitingJobs = 16;
constexpr double kMostWaitingWork = 2;

double work_of(const Job& job, const Inventory& inventory) {
  const std::chrono::duration<double> period = inventory.policy().scheduling.overdue_after;
  return std::min(job.time_limit / period, 1.0) * inventory.part_of_all(job.requested) * job.task_count();
}

bool is_backlog_of(const Queues::Owner& owner, const ClusterState& cluster) {
  if (FairShare::is_backlog(owner.waiting)) return true;
  double work = 0;
  for (const LineHead& head : owner.lines) {
    for (const Arrival& arrival : *head.line) work += work_of(*cluster.find(arrival.job), cluster.inventory);
  }
  return work > kMostWaitingWork;
}

// A job counts for an hour more than it has run. So of many places that come free at once, each user gets some.
double advance_for(Milli rate) { return static_cast<double>(rate.value) / kWhole.value * 3600; }

double usage_of(const UsageBook::Entry& entry, TimePoint now, const Policy& policy) {
  return entry.cpu_seconds(now, policy.scheduling.half_life) + advance_for(entry.rate);
}

std::uint32_t millionths(double part, double all) {
  return all > 0 ? static_cast<std::uint32_t>(std::lround(std::clamp(part / all, 0.0, 1.0) * 1e6)) : 0;
}

}  // namespace

FairShare::FairShare(const ClusterState& cluster, TimePoint now) : cluster_(cluster), now_(now), accounts_(1) {
  const Policy& policy = cluster.policy();
  for (const AccountConfig& account : policy.accounts) {
    account_indices_.emplace(account.name, accounts_.size() + account_indices_.size());
  }
  for (const AccountConfig& account : policy.accounts) {
    accounts_.push_back({.parent = account_index(account.parent), .shares = static_cast<double>(account.shares)});
  }
  active_.reserve(cluster.usage.entries().size());
  std::vector<Node*> running;
  for (const auto& [payer, entry] : cluster.usage.entries()) {
    const Node node{.parent = account_index(payer.account), .usage = usage_of(entry, now, policy), .rate = entry.rate};
    add_usage(node.parent, node.usage, node.rate, false);
    if (entry.rate != Milli{}) running.push_back(&active_.emplace(payer, node).first->second);
  }
  for (Node* node : running) activate(*node);
  for (const auto& [payer, owner] : cluster.waiting().by_owner()) {
    // In order of arrival, a backlog makes no difference.
    activate(payer).has_backlog = policy.scheduling.order != QueueOrder::kArrival && is_backlog_of(owner, cluster);
  }
}

std::size_t FairShare::account_index(std::string_view account) const {
  const auto found = account_indices_.find(account);
  return found == account_indices_.end() ? kTop : found->second;
}

FairShare::Node FairShare::leaf(const Payer& payer) const {
  if (const auto active = active_.find(payer); active != active_.end()) return active->second;
  Node node{.parent = account_index(payer.account)};
  if (const auto found = cluster_.usage.entries().find(payer); found != cluster_.usage.entries().end()) {
    node.usage = usage_of(found->second, now_, cluster_.policy());
    node.rate = found->second.rate;
  }
  return node;
}

void FairShare::add_usage(std::size_t account, double usage, Milli rate, bool by_active) {
  for (std::size_t index = account;; index = accounts_[index].parent) {
    accounts_[index].usage += usage;
    accounts_[index].rate += rate;
    if (by_active) accounts_[index].active_usage += usage;
    if (index == kTop) return;
  }
}

FairShare::Node& FairShare::activate(const Payer& payer) {
  if (const auto active = active_.find(payer); active != active_.end()) return active->second;
  Node& node = active_.emplace(payer, leaf(payer)).first->second;
  activate(node);
  return node;
}

void FairShare::activate(Node& first) {
  for (Node* node = &first; !std::exchange(node->active, true);) {
    if (node == &accounts_[kTop]) return;
    Node& parent = accounts_[node->parent];
    parent.active_shares += node->shares;
    parent.active_usage += node->usage;
    node = &parent;
  }
}

void FairShare::charge(const Payer& payer, Milli cost) {
  Node& node = activate(payer);
  node.usage += advance_for(cost);
  node.rate += cost;
  add_usage(node.parent, advance_for(cost), cost, true);
}

// For one that has no jobs, it is the place that it would have with some.
FairShare::Place FairShare::place_of(const Node& node) const {
  if (&node == &accounts_[kTop]) return {};
  const Node& parent = accounts_[node.parent];
  const Place above = place_of(parent);
  const double part = node.shares / (parent.active_shares + (node.active ? 0 : node.shares));
  const double idle = node.parent == kTop ? 0 : parent.usage - parent.active_usage - (node.active ? 0 : node.usage);
  return {.entitlement = above.entitlement * part, .inherited = (above.inherited + std::max(idle, 0.0)) * part};
}

double FairShare::ratio_of(const Node& node) const {
  const Place place = place_of(node);
  return accounts_[kTop].usage > 0 ? (node.usage + place.inherited) / accounts_[kTop].usage / place.entitlement : 0;
}

double FairShare::ratio(const Payer& payer) const { return ratio_of(leaf(payer)); }

bool FairShare::is_backlog(std::size_t waiting_jobs) { return waiting_jobs > kMostWaitingJobs; }

bool FairShare::has_backlog(const Payer& payer) const { return leaf(payer).has_backlog; }

bool FairShare::holds_too_much(const Payer& payer) const {
  const Node node = leaf(payer);
  return static_cast<double>(node.rate.value) >
         place_of(node).entitlement * static_cast<double>(accounts_[kTop].rate.value);
}

std::vector<ShareView> FairShare::views(std::span<const Payer> listed) const {
  std::set<Payer> payers(listed.begin(), listed.end());
  for (const auto& [payer, node] : active_) payers.insert(payer);
  for (const auto& [payer, entry] : cluster_.usage.entries()) {
    if (cluster_.policy().accounts.empty() || account_index(payer.account) != kTop) payers.insert(payer);
  }

  // The entitlement that is shown is that of a day when everyone has jobs.
  std::vector<double> all_shares(accounts_.size());
  for (const Node& account : std::span(accounts_).subspan(1)) all_shares[account.parent] += account.shares;
  for (const Payer& payer : payers) ++all_shares[account_index(payer.account)];

  std::vector<double> entitlements;
  std::vector<ShareView> views;
  const auto add = [&](const Node& node, const std::string& account, std::optional<Uid> uid) {
    const double all = accounts_[kTop].usage;
    entitlements.push_back(views.empty() ? 1 : entitlements[node.parent] * node.shares / all_shares[node.parent]);
    views.push_back({.account = account,
                     .uid = uid,
                     .shares = static_cast<std::uint32_t>(node.shares),
                     .entitlement = millionths(entitlements.back(), 1),
                     .cpu_seconds = std::llround(std::max(node.usage - advance_for(node.rate), 0.0)),
                     .usage = millionths(node.usage, all),
                     .effective_usage = millionths(node.usage + place_of(node).inherited, all),
                     .factor = millionths(1, 1 + ratio_of(node))});
  };
  add(accounts_[kTop], "", std::nullopt);
  for (const AccountConfig& account : cluster_.policy().accounts)
    add(accounts_[views.size()], account.name, std::nullopt);
  for (const Payer& payer : payers) add(leaf(payer), payer.account, payer.uid);
  return views;
}

}  // namespace muster
