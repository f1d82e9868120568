#include "model/policy_rules.h"

#include <numeric>
#include <set>

#include <fmt/core.h>

#include "base/system.h"

namespace muster {
namespace {

bool share_a_host(const Reservation& a, const Reservation& b) {
  if (a.hosts.empty() || b.hosts.empty()) return true;
  const std::set<std::string_view> hosts(a.hosts.begin(), a.hosts.end());
  return std::ranges::any_of(b.hosts, [&](const std::string& host) { return hosts.contains(host); });
}

bool ever_overlap(const Reservation& a, const Reservation& b) {
  if (a.repeat == Seconds{0}) {
    const std::optional<Span> next = b.next_span(a.start);
    return next && next->from < a.end;
  }
  if (b.repeat == Seconds{0}) return ever_overlap(b, a);
  // In time, b starts after a by every amount that differs from the first by a multiple of this step.
  const Milliseconds step = Seconds(std::gcd(a.repeat.count(), b.repeat.count()));
  const Milliseconds lag = (((b.start - a.start) % step) + step) % step;
  return lag < a.end - a.start || step - lag < b.end - b.start;
}

void warn_of_strangers(std::string_view place, const Audience& named, std::vector<std::string>& warnings) {
  const auto warn = [&](std::string_view kind, std::vector<std::string> names, const auto& look_up) {
    std::erase_if(names, [&](const std::string& name) { return look_up(name).has_value(); });
    if (names.empty()) return;
    warnings.push_back(fmt::format("{} names the {}{} {}, which this host does not know", place, kind,
                                   names.size() == 1 ? "" : "s", some_of(names)));
  };
  warn("user", named.users, parse_user);
  warn("group", named.groups, parse_group);
}

}  // namespace

std::string nearest_or(std::string_view word, std::span<const std::string> names, std::string otherwise) {
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  const std::optional<std::string_view> near = nearest(word, candidates);
  return near ? fmt::format("did you mean {}?", *near) : std::move(otherwise);
}

std::vector<std::string> qos_open_to(const Policy& policy, std::string_view account) {
  for (const AccountConfig* each : policy.lineage(account)) {
    if (!each->qos.empty()) return each->qos;
  }
  return names_of(policy.qos);
}

bool collide(const Reservation& a, const Reservation& b) {
  return !a.maintenance && !b.maintenance && ever_overlap(a, b) && share_a_host(a, b);
}

std::vector<std::string> policy_warnings(const Config& config, TimePoint now) {
  std::vector<std::string> warnings;
  for (const AccountConfig& account : config.policy.accounts) {
    Audience named{.users = account.members, .groups = account.groups};
    for (const std::string& sponsor : account.sponsors) {
      if (std::ranges::count(account.members, sponsor) == 0) named.users.push_back(sponsor);
    }
    warn_of_strangers("the account " + account.name, named, warnings);
  }
  for (const PartitionConfig& partition : config.partitions)
    warn_of_strangers("the partition " + partition.name, partition.policy.open_to, warnings);
  for (const GrantRule& rule : config.policy.grant_rules) warn_of_strangers("a grant rule", rule.open_to, warnings);
  for (const Reservation& reservation : config.policy.reservations) {
    warn_of_strangers("the reservation " + reservation.name, reservation.open_to, warnings);
    if (reservation.next_span(now)) continue;
    warnings.push_back(fmt::format("the reservation {} ended at {}, so it can be taken out of the file",
                                   reservation.name, format_time(reservation.end)));
  }
  return warnings;
}

}  // namespace muster
