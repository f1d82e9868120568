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
  const auto warn = [&](std::string_view kind, std::vector<std::string> names, const auto& is_known) {
    std::erase_if(names, is_known);
    if (names.empty()) return;
    warnings.push_back(fmt::format("{} names the {}{} {}, which this host does not know", place, kind,
                                   names.size() == 1 ? "" : "s", some_of(names)));
  };
  // People are matched by name, so a number stands only for someone who has none.
  warn("user", named.users, [](const std::string& name) {
    const Result<Uid> uid = parse_user(name);
    return uid && (!parse_unsigned(name) || user_name(*uid) == name);
  });
  warn("group", named.groups, [](const std::string& name) {
    const Result<Gid> gid = parse_group(name);
    return gid && (!parse_unsigned(name) || group_name(*gid) == name);
  });
}

void warn_of_defaults(const Policy& policy, std::vector<std::string>& warnings) {
  const auto is_empty = [](const AccountConfig& account) {
    return account.members.empty() && account.groups.empty() && account.sponsors.empty();
  };
  if (!policy.accounts.empty() && policy.default_account.empty() && std::ranges::all_of(policy.accounts, is_empty))
    warnings.emplace_back("no account has members, and there is no default_account: nobody can submit until let in");

  const auto takes_first_qos = [&](const AccountConfig& account) {
    const auto chooses = [](const AccountConfig* each) { return !each->qos.empty() || !each->default_qos.empty(); };
    return std::ranges::none_of(policy.lineage(account.name), chooses);
  };
  if (policy.qos.empty() || policy.qos.front().name == "normal" ||
      std::ranges::any_of(policy.qos, &QosConfig::is_default))
    return;
  if (policy.accounts.empty() || std::ranges::any_of(policy.accounts, takes_first_qos)) {
    warnings.push_back(
        fmt::format("no QOS has default = true, so jobs that name none get the first, {}", policy.qos.front().name));
  }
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
  warn_of_defaults(config.policy, warnings);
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
