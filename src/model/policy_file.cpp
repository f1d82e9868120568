#include "model/policy_file.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "model/policy_check.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

constexpr std::string_view kTop = "root";  // Slurm's account above all others.

constexpr auto kSchedulingKeys =
    std::to_array<std::string_view>({"order", "backfill", "half_life", "overdue_after", "fair_share_weight",
                                     "shortness_weight", "age_weight", "gpu_cost", "gpu_costs"});
constexpr auto kQuotaKeys = std::to_array<std::string_view>({"gpus", "grant"});
constexpr auto kGrantKeys = std::to_array<std::string_view>({"gpus", "span", "rest", "users", "groups", "accounts"});
constexpr auto kAccountKeys =
    std::to_array<std::string_view>({"name", "parent", "shares", "members", "groups", "sponsors", "qos", "default_qos",
                                     "max_time", "quota", "description", "limits"});
constexpr auto kQosKeys = std::to_array<std::string_view>(
    {"name", "priority", "max_time", "preemptible", "default", "description", "limits"});
constexpr auto kReservationKeys = std::to_array<std::string_view>(
    {"name", "hosts", "start", "end", "duration", "repeat", "users", "groups", "accounts", "maintenance", "comment"});

// These are in the order of their enums.
constexpr auto kPerKeys = std::to_array<std::string_view>({"total", "user", "account", "job"});
constexpr auto kMeasureKeys =
    std::to_array<std::string_view>({"jobs", "submitted_jobs", "cpus", "memory", "gpus", "nodes", "gpu_types"});
constexpr auto kOrders = std::to_array<std::string_view>({"priority", "arrival"});
constexpr auto kPreemptions = std::to_array<std::string_view>({"requeue", "cancel", "never"});

template <class Enum>
Enum enum_of(std::span<const std::string_view> words, std::string_view word) {
  return static_cast<Enum>(std::ranges::find(words, word) - words.begin());
}

template <class Enum>
Result<> read_choice(const Entry& table, std::string_view key, std::span<const std::string_view> words, Enum& target) {
  const Entry* entry = table.find(key);
  if (entry == nullptr) return {};
  if (std::ranges::count(words, entry->text) == 0) {
    return entry->mistake(
        fmt::format("{} cannot be {}", key, in_quotes(entry->text)),
        fmt::format(R"(write "{}")", join(std::vector<std::string>(words.begin(), words.end()), R"(" or ")")));
  }
  target = enum_of<Enum>(words, entry->text);
  return {};
}

// For a span that is added to a time.
Result<> read_finite(const Entry& table, std::string_view key, Result<Seconds> (Entry::*convert)() const,
                     Seconds& target) {
  MUSTER_TRY(table.read(key, convert, target));
  if (target != kUnlimited) return {};
  return table.place_of(key).mistake(fmt::format("{} cannot be unlimited", key), R"(write one such as "2m" or "7d")");
}

// { a100 = 2, v100 = 4 }
Result<std::span<const Entry>> by_gpu_type(const Entry& table) {
  if (table.type != Entry::Type::kTable) {
    return table.mistake(fmt::format("{} must be a table", table.key),
                         fmt::format("write {} = {{ a100 = 2 }}", table.key));
  }
  std::set<std::string> seen;
  for (const Entry& entry : table.children) {
    if (!is_name(entry.key))
      return entry.mistake(in_quotes(entry.key) + " is not a type of GPU", "`muster devices` shows the types");
    if (!seen.insert(to_lower(entry.key)).second)
      return entry.mistake(fmt::format("the type {} is given twice", entry.key), "keep one: case makes no difference");
  }
  return table.children;
}

Result<> read_audience(const Entry& table, Audience& audience) {
  MUSTER_TRY(table.read("users", &Entry::as_logins, audience.users));
  MUSTER_TRY(table.read("groups", &Entry::as_logins, audience.groups));
  return table.read("accounts", &Entry::as_names, audience.accounts);
}

// An empty list would give the most to whoever meant to give the least.
Result<> refuse_empty_lists(const Entry& table, std::initializer_list<std::string_view> keys) {
  if (std::ranges::any_of(keys, [&](std::string_view key) { return !table.elements_of(key).empty(); })) return {};
  for (const std::string_view key : keys) {
    if (const Entry* list = table.find(key))
      return list->mistake(fmt::format("{} is an empty list", key), "name one, or leave the key out to allow any");
  }
  return {};
}

Result<> read_scheduling(const Entry& table, Scheduling& rules) {
  MUSTER_TRY(table.expect_keys(kSchedulingKeys));
  MUSTER_TRY(read_choice(table, "order", kOrders, rules.order));
  MUSTER_TRY(table.read("backfill", &Entry::as_boolean, rules.backfill));
  MUSTER_TRY(table.read("half_life", &Entry::as_duration, rules.half_life));
  if (rules.half_life == Seconds{0}) {
    return table.place_of("half_life")
        .mistake("half_life is zero", R"(write one such as "7d", or "unlimited" for usage that never fades)");
  }
  MUSTER_TRY(table.read("overdue_after", &Entry::as_wait, rules.overdue_after));
  MUSTER_TRY(table.read("fair_share_weight", &Entry::as_amount, rules.fair_share_weight));
  MUSTER_TRY(table.read("shortness_weight", &Entry::as_amount, rules.shortness_weight));
  MUSTER_TRY(table.read("age_weight", &Entry::as_amount, rules.age_weight));
  MUSTER_TRY(table.read("gpu_cost", &Entry::as_amount, rules.gpu_cost));
  const Entry* costs = table.find("gpu_costs");
  if (costs == nullptr) return {};
  MUSTER_ASSIGN(const std::span<const Entry> types, by_gpu_type(*costs));
  for (const Entry& cost : types) {
    MUSTER_ASSIGN(rules.gpu_costs.emplace_back(GpuCost{.type = cost.key}).cpus, cost.as_amount());
  }
  return {};
}

Result<> read_quota(const Entry& table, Policy& policy) {
  MUSTER_TRY(table.expect_keys(kQuotaKeys));
  MUSTER_TRY(table.read("gpus", &Entry::as_amount, policy.quota));
  for (const Entry& grant : table.elements_of("grant")) {
    GrantRule& rule = policy.grant_rules.emplace_back();
    MUSTER_TRY(grant.expect_keys(kGrantKeys));
    MUSTER_TRY(grant.require("gpus", "16"));
    MUSTER_TRY(grant.require("span", R"("3d")"));
    MUSTER_TRY(grant.read("gpus", &Entry::as_count, rule.gpus));
    MUSTER_TRY(grant.read("span", &Entry::as_wait, rule.span));
    MUSTER_TRY(read_finite(grant, "rest", &Entry::as_duration, rule.rest));
    MUSTER_TRY(read_audience(grant, rule.open_to));
    MUSTER_TRY(refuse_empty_lists(grant, {"users", "groups", "accounts"}));
  }
  return {};
}

Result<> read_times(const Entry& table, Reservation& reservation) {
  MUSTER_TRY(table.require("start", R"("2027-01-05T08:00")"));
  if (table.find("end") == nullptr) {
    MUSTER_TRY(table.require("duration", R"("4h", or an end)"));
  } else if (const Entry* duration = table.find("duration")) {
    return duration->mistake("the reservation has both an end and a duration", "keep one of them");
  }
  MUSTER_TRY(table.read("start", &Entry::as_time, reservation.start));
  Seconds duration{};
  MUSTER_TRY(table.read("duration", &Entry::as_wait, duration));
  reservation.end = reservation.start + duration;
  MUSTER_TRY(table.read("end", &Entry::as_time, reservation.end));
  return read_finite(table, "repeat", &Entry::as_wait, reservation.repeat);
}

// Keeps the file's order where it can: a user's first account is their default.
Result<> put_parents_first(std::vector<AccountConfig>& accounts, const PolicySource& source) {
  std::map<std::string_view, const AccountConfig*> by_name;
  for (const AccountConfig& account : accounts) by_name[account.name] = &account;
  std::set<const AccountConfig*> placed;
  std::vector<AccountConfig> ordered;
  for (const AccountConfig& account : accounts) {
    std::vector<const AccountConfig*> line{&account};
    while (!line.back()->parent.empty()) {
      const AccountConfig& child = *line.back();
      const auto blame = [&]() -> const Entry& { return source.table_of("accounts", child.name).place_of("parent"); };
      const auto parent = by_name.find(child.parent);
      if (parent == by_name.end()) return undeclared(blame(), "account", child.parent, names_of(accounts));
      if (std::ranges::count(line, parent->second) > 0) {
        return blame().mistake(fmt::format("the account {} is its own ancestor, through {}", child.name, child.parent),
                               "leave out the parent of the one that belongs at the top");
      }
      if (line.size() == kDeepestAccount)
        return blame().mistake(fmt::format("accounts may be {} deep", kDeepestAccount), "use a flatter tree");
      line.push_back(parent->second);
    }
    for (; !line.empty(); line.pop_back()) {
      if (placed.insert(line.back()).second) ordered.push_back(*line.back());
    }
  }
  accounts = std::move(ordered);
  return {};
}

class PolicyReader {
 public:
  PolicyReader(const Entry& file, Config& config) : config_(config), policy_(config.policy), source_{.file = &file} {}

  Result<> read() {
    const Entry& file = *source_.file;
    if (const Entry* cluster = file.find("cluster"))
      MUSTER_TRY(cluster->read("default_account", &Entry::as_name, policy_.default_account));
    if (const Entry* scheduling = file.find("scheduling")) MUSTER_TRY(read_scheduling(*scheduling, policy_.scheduling));
    if (const Entry* quota = file.find("quota")) MUSTER_TRY(read_quota(*quota, policy_));
    MUSTER_TRY(read_limits(file, LimitScope::kCluster, ""));
    for (const Entry& table : file.elements_of("accounts")) MUSTER_TRY(read_account(table));
    MUSTER_TRY(put_parents_first(policy_.accounts, source_));
    for (const Entry& table : file.elements_of("qos")) MUSTER_TRY(read_qos(table));
    MUSTER_TRY(read_partitions(file.elements_of("partitions")));
    for (const Entry& table : file.elements_of("reservations")) MUSTER_TRY(read_reservation(table));
    return check_policy(config_, source_);
  }

 private:
  // Users may write an account or a QOS in any case, as in Slurm.
  Result<std::string> read_new_name(const Entry& table, std::string_view kind, std::size_t most) {
    MUSTER_TRY(table.require("name", R"("vision")"));
    const Entry& entry = table.place_of("name");
    MUSTER_ASSIGN(std::string name, entry.as_name());
    std::set<std::string>& taken = names_[kind];
    if (!taken.insert(to_lower(name)).second)
      return entry.mistake(fmt::format("the {} {} is declared twice", kind, name), "merge the two, or rename one");
    if (taken.size() > most)
      return entry.mistake(fmt::format("there may be {} entries of {}", most, table.key), "remove those not in use");
    return name;
  }

  Result<> read_account(const Entry& table) {
    AccountConfig& account = policy_.accounts.emplace_back();
    MUSTER_TRY(table.expect_keys(kAccountKeys));
    MUSTER_ASSIGN(account.name, read_new_name(table, "account", kMostAccounts));
    if (equals_ignoring_case(account.name, kTop)) {
      return table.place_of("name").mistake("root stands for the top of the tree, and cannot be declared",
                                            "remove the entry; limits for everyone go under [limits]");
    }
    MUSTER_TRY(table.read("parent", &Entry::as_name, account.parent));
    if (account.parent == kTop) account.parent.clear();
    MUSTER_TRY(table.read("shares", &Entry::as_count, account.shares));
    MUSTER_TRY(table.read("members", &Entry::as_logins, account.members));
    MUSTER_TRY(table.read("groups", &Entry::as_logins, account.groups));
    MUSTER_TRY(table.read("sponsors", &Entry::as_logins, account.sponsors));
    MUSTER_TRY(table.read("qos", &Entry::as_names, account.qos));
    MUSTER_TRY(refuse_empty_lists(table, {"qos"}));
    MUSTER_TRY(table.read("default_qos", &Entry::as_name, account.default_qos));
    MUSTER_TRY(table.read("max_time", &Entry::as_wait, account.max_time));
    MUSTER_TRY(table.read("quota", &Entry::as_amount, account.quota));
    MUSTER_TRY(table.read("description", &Entry::as_remark, account.description));
    return read_limits(table, LimitScope::kAccount, account.name);
  }

  Result<> read_qos(const Entry& table) {
    QosConfig& qos = policy_.qos.emplace_back();
    MUSTER_TRY(table.expect_keys(kQosKeys));
    MUSTER_ASSIGN(qos.name, read_new_name(table, "QOS", kMostQos));
    MUSTER_TRY(table.read("priority", &Entry::as_signed, qos.priority));
    MUSTER_TRY(table.read("max_time", &Entry::as_wait, qos.max_time));
    MUSTER_TRY(table.read("preemptible", &Entry::as_boolean, qos.preemptible));
    MUSTER_TRY(table.read("default", &Entry::as_boolean, qos.is_default));
    MUSTER_TRY(table.read("description", &Entry::as_remark, qos.description));
    if (std::ranges::count_if(policy_.qos, &QosConfig::is_default) > 1)
      return table.place_of("default").mistake("a second QOS is the default", "keep default = true on only one");
    return read_limits(table, LimitScope::kQos, qos.name);
  }

  Result<> read_partitions(std::span<const Entry> tables) {
    std::vector<PartitionConfig>& partitions = config_.partitions;
    for (std::size_t i = 0; i < tables.size(); ++i) MUSTER_TRY(read_partition(tables[i], partitions[i]));
    const auto tier_of = [](const PartitionConfig& partition) { return partition.policy.tier; };
    const std::uint32_t lowest = tier_of(*std::ranges::min_element(partitions, {}, tier_of));
    for (std::size_t i = 0; i < tables.size(); ++i) {
      bool counts = tier_of(partitions[i]) == lowest;
      MUSTER_TRY(tables[i].read("quota", &Entry::as_boolean, counts));
      partitions[i].policy.outside_quota = !counts;
    }
    return {};
  }

  Result<> read_partition(const Entry& table, PartitionConfig& partition) {
    PartitionPolicy& rules = partition.policy;
    MUSTER_TRY(read_audience(table, rules.open_to));
    MUSTER_TRY(refuse_empty_lists(table, {"users", "groups", "accounts"}));
    MUSTER_TRY(table.read("qos", &Entry::as_names, rules.qos));
    MUSTER_TRY(refuse_empty_lists(table, {"qos"}));
    MUSTER_TRY(table.read("tier", &Entry::as_amount, rules.tier));
    MUSTER_TRY(read_choice(table, "preemption", kPreemptions, rules.preemption));
    MUSTER_TRY(read_finite(table, "grace", &Entry::as_duration, rules.grace));
    MUSTER_TRY(table.read("default_gpus", &Entry::as_amount, rules.default_gpus));
    MUSTER_TRY(table.read("default_cpus_per_gpu", &Entry::as_amount, rules.default_cpus_per_gpu));
    Mebibytes memory;
    MUSTER_TRY(table.read("default_memory_per_gpu", &Entry::as_memory, memory));
    rules.default_mebibytes_per_gpu = memory.value;
    return read_limits(table, LimitScope::kPartition, partition.name);
  }

  Result<> read_reservation(const Entry& table) {
    Reservation& reservation = policy_.reservations.emplace_back(Reservation{.declared = true});
    MUSTER_TRY(table.expect_keys(kReservationKeys));
    MUSTER_ASSIGN(reservation.name, read_new_name(table, "reservation", kMostDeclaredReservations));
    MUSTER_TRY(table.read("hosts", &Entry::as_hostlist, reservation.hosts));
    std::ranges::sort(reservation.hosts, host_name_less);
    reservation.hosts.erase(std::ranges::unique(reservation.hosts).begin(), reservation.hosts.end());
    MUSTER_TRY(read_times(table, reservation));
    MUSTER_TRY(read_audience(table, reservation.open_to));
    MUSTER_TRY(table.read("maintenance", &Entry::as_boolean, reservation.maintenance));
    return table.read("comment", &Entry::as_remark, reservation.comment);
  }

  Result<> read_limits(const Entry& owner, LimitScope scope, const std::string& name) {
    const Entry* table = owner.find("limits");
    if (table == nullptr) return {};
    MUSTER_TRY(table->expect_keys(kPerKeys));
    for (const Entry& per : table->children) {
      MUSTER_TRY(per.expect_keys(kMeasureKeys));
      Limit limit{.scope = scope, .name = name, .per = enum_of<LimitPer>(kPerKeys, per.key)};
      for (const Entry& measure : per.children) MUSTER_TRY(read_measure(measure, limit));
    }
    return {};
  }

  Result<> read_measure(const Entry& entry, Limit limit) {
    if (entry.key != "gpu_types") {
      limit.measure = enum_of<Measure>(kMeasureKeys, entry.key);
      return add_limit(entry, std::move(limit));
    }
    limit.measure = Measure::kGpus;
    MUSTER_ASSIGN(const std::span<const Entry> types, by_gpu_type(entry));
    for (const Entry& type : types) {
      limit.gpu_type = type.key;
      MUSTER_TRY(add_limit(type, limit));
    }
    return {};
  }

  Result<> add_limit(const Entry& entry, Limit limit) {
    if (limit.per == LimitPer::kJob && counts_jobs(limit))
      return entry.mistake(fmt::format("{} cannot be limited for one job", entry.key), "put it under user or total");
    if (policy_.limits.size() == kMostLimits)
      return entry.mistake(fmt::format("there may be {} limits", kMostLimits), "set shared ones on a parent account");
    const bool is_zero = entry.type == Entry::Type::kInteger && entry.integer == 0;
    if (limit.measure == Measure::kMemory && !is_zero) {
      MUSTER_ASSIGN(const Mebibytes memory, entry.as_memory());
      limit.most = memory.value;
    } else {
      MUSTER_ASSIGN(limit.most, entry.as_amount());
    }
    policy_.limits.push_back(std::move(limit));
    source_.limits.push_back(&entry);
    return {};
  }

  Config& config_;
  Policy& policy_;
  PolicySource source_;
  std::map<std::string_view, std::set<std::string>> names_;  // By kind, in lower case.
};

}  // namespace

Result<> read_policy(const ConfigEntry& file, Config& config) { return PolicyReader(file, config).read(); }

}  // namespace muster
