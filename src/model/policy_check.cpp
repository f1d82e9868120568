#include "model/policy_check.h"

#include <set>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "model/job.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

std::string span_text(Seconds span) { return span == kUnlimited ? "unlimited" : format_duration(span); }

class PolicyChecker {
 public:
  PolicyChecker(const Config& config, const PolicySource& source)
      : config_(config),
        policy_(config.policy),
        source_(source),
        file_(*source.file),
        accounts_(names_of(policy_.accounts)),
        qos_(names_of(policy_.qos)) {
    for (const AccountConfig& account : policy_.accounts) parents_.insert(account.parent);
  }

  [[nodiscard]] Result<> check() const {
    MUSTER_TRY(check_names());
    MUSTER_TRY(check_scheduling());
    for (const AccountConfig& account : policy_.accounts) MUSTER_TRY(check_account(account));
    for (std::size_t i = 0; i < policy_.limits.size(); ++i)
      MUSTER_TRY(check_limit(policy_.limits[i], *source_.limits[i]));
    MUSTER_TRY(check_quotas());
    for (const PartitionConfig& partition : config_.partitions) {
      MUSTER_TRY(check_shared_qos(partition));
      MUSTER_TRY(check_defaults(partition));
    }
    for (const Reservation& reservation : policy_.reservations) MUSTER_TRY(check_reservation(reservation));
    return {};
  }

 private:
  // Names

  [[nodiscard]] Result<> check_names() const {
    const auto check = [&](std::span<const Entry> tables, std::string_view key) -> Result<> {
      const bool is_qos = key.ends_with("qos");
      const std::vector<std::string>& declared = is_qos ? qos_ : accounts_;
      for (const Entry& table : tables) {
        for (const Entry& name : table.elements_of(key)) {
          if (std::ranges::count(declared, name.text) == 0)
            return undeclared(name, is_qos ? "QOS" : "account", name.text, declared);
        }
      }
      return {};
    };
    MUSTER_TRY(check(file_.elements_of("cluster"), "default_account"));
    MUSTER_TRY(check(grant_tables(), "accounts"));
    MUSTER_TRY(check(file_.elements_of("accounts"), "qos"));
    MUSTER_TRY(check(file_.elements_of("accounts"), "default_qos"));
    MUSTER_TRY(check(file_.elements_of("partitions"), "accounts"));
    MUSTER_TRY(check(file_.elements_of("partitions"), "qos"));
    return check(file_.elements_of("reservations"), "accounts");
  }

  // A host finds whatever GPUs and types the file leaves open, and on a network any other may join.
  [[nodiscard]] Result<> check_gpu_type(const Entry& entry) const {
    std::set<std::string> types;
    for (const HostConfig& host : config_.hosts) {
      if (!host.declares_gpus) types.insert("");
      for (const Device& device : host.devices) types.insert(to_lower(device.type));
    }
    if (config_.network || types.contains("") || types.contains(to_lower(entry.key))) return {};
    const std::vector<std::string> names(types.begin(), types.end());
    return entry.mistake(fmt::format("no host has a GPU of the type {}", entry.key),
                         names.empty() ? "declare it under [[hosts]]" : "the types are " + some_of(names));
  }

  [[nodiscard]] Result<> check_scheduling() const {
    const Entry* table = file_.find("scheduling");
    if (table == nullptr) return {};
    const Scheduling& rules = policy_.scheduling;
    const std::int64_t sum = std::int64_t{rules.fair_share_weight} + rules.shortness_weight + rules.age_weight;
    if (sum >= kUsualPriority) {
      return table->mistake(fmt::format("the weights add up to {}, and must stay below {}", sum, kUsualPriority),
                            "only their proportions matter, so divide them all by ten");
    }
    for (const Entry& entry : table->children) {
      if (rules.order == QueueOrder::kArrival && entry.key.ends_with("_weight") && entry.integer != 0) {
        return entry.mistake(fmt::format(R"({} has no effect with order = "arrival")", entry.key),
                             "remove one of the two");
      }
      for (const Entry& cost : entry.children) MUSTER_TRY(check_gpu_type(cost));
    }
    return {};
  }

  // Accounts and QOS

  [[nodiscard]] Result<> check_account(const AccountConfig& account) const {
    const auto blame = [&](std::string_view key) -> const Entry& {
      return source_.table_of("accounts", account.name).place_of(key);
    };
    const std::vector<std::string> allowed = qos_open_to(policy_, account.name);
    if (!account.default_qos.empty() && std::ranges::count(allowed, account.default_qos) == 0) {
      return blame("default_qos")
          .mistake(fmt::format("the account {} may not use its default_qos, {}", account.name, account.default_qos),
                   fmt::format("add it to the account's qos, or choose among {}", some_of(allowed)));
    }
    for (const AccountConfig* above : policy_.lineage(account.parent)) {
      if (account.max_time <= above->max_time || blame("max_time").key != "max_time") continue;
      return blame("max_time")
          .mistake(fmt::format("the max_time of {} is over the {} of {}, which contains it", account.name,
                               span_text(above->max_time), above->name),
                   "lower the one, or raise the other");
    }
    if (std::ranges::any_of(config_.partitions, [&](const auto& each) { return shares_qos(account, each); })) return {};
    return blame("qos").mistake(fmt::format("no partition takes a QOS of the account {}", account.name),
                                fmt::format("add one of {} to a partition's qos", some_of(allowed)));
  }

  [[nodiscard]] bool shares_qos(const AccountConfig& account, const PartitionConfig& partition) const {
    const auto is_taken = [&](const std::string& qos) { return takes_qos(partition.policy, qos); };
    return partition.policy.qos.empty() || std::ranges::any_of(qos_open_to(policy_, account.name), is_taken);
  }

  [[nodiscard]] Result<> check_shared_qos(const PartitionConfig& partition) const {
    for (const std::string& name : partition.policy.open_to.accounts) {
      const auto can_run = [&](const AccountConfig& account) {
        return policy_.is_within(account.name, name) && shares_qos(account, partition);
      };
      if (partition.policy.qos.empty() || std::ranges::any_of(policy_.accounts, can_run)) continue;
      return source_.table_of("partitions", partition.name)
          .place_of("qos")
          .mistake(
              fmt::format("the partition {} is open to the account {}, but they share no QOS", partition.name, name),
              fmt::format("add one of {} here, or one of these to the account", some_of(qos_open_to(policy_, name))));
    }
    return {};
  }

  // Limits

  // Whether all that counts together under `inner` counts together under `outer` too.
  [[nodiscard]] bool contains(const Limit& outer, const Limit& inner) const {
    const bool measure =
        outer.measure == inner.measure || (outer.measure == Measure::kSubmittedJobs && inner.measure == Measure::kJobs);
    if (!measure || !(outer.gpu_type.empty() || equals_ignoring_case(outer.gpu_type, inner.gpu_type))) return false;
    const bool of_one_account = inner.scope == LimitScope::kAccount && !parents_.contains(inner.name);
    const bool per = outer.per == inner.per || outer.per == LimitPer::kAll || inner.per == LimitPer::kJob ||
                     (outer.per == LimitPer::kAccount && of_one_account);
    if (!per || outer.scope == LimitScope::kCluster) return per;
    if (outer.scope != inner.scope) return is_only_way_in(outer, inner);
    return outer.scope == LimitScope::kAccount ? is_within(inner.name, outer.name) : inner.name == outer.name;
  }

  // Whether jobs have no way into the scope of `inner` but through the QOS or account of `outer`.
  [[nodiscard]] bool is_only_way_in(const Limit& outer, const Limit& inner) const {
    const auto partition = std::ranges::find(config_.partitions, inner.name, &PartitionConfig::name);
    const PartitionPolicy* rules = inner.scope == LimitScope::kPartition ? &partition->policy : nullptr;
    if (outer.scope == LimitScope::kQos)
      return qos_.size() == 1 || (rules != nullptr && rules->qos == std::vector{outer.name});
    if (outer.scope != LimitScope::kAccount || rules == nullptr) return false;
    const Audience& audience = rules->open_to;
    return !audience.accounts.empty() && audience.users.empty() && audience.groups.empty() &&
           std::ranges::all_of(audience.accounts, [&](const std::string& name) { return is_within(name, outer.name); });
  }

  [[nodiscard]] bool is_within(const std::string& account, const std::string& ancestor) const {
    return account == ancestor || (parents_.contains(ancestor) && policy_.is_within(account, ancestor));
  }

  // Refuses `what`, which comes to `wanted`, if a limit always stops it first.
  [[nodiscard]] Result<> check_reachable(const Limit& wanted, const Entry& entry, std::string_view what,
                                         std::optional<LimitPer> only = std::nullopt) const {
    for (std::size_t i = 0; i < policy_.limits.size(); ++i) {
      const Limit& limit = policy_.limits[i];
      const bool closes = counts_jobs(limit) && limit.most == 0;  // For a while, so the other limits stay.
      if (limit.most >= wanted.most || closes || limit.per != only.value_or(limit.per) || !contains(limit, wanted))
        continue;
      return entry.mistake(
          fmt::format("{} is above the limit of {}, on line {}", what, describe(limit), source_.limits[i]->line),
          "every limit applies at once, so lower the one or raise the other");
    }
    return {};
  }

  [[nodiscard]] Result<> check_limit(const Limit& limit, const Entry& entry) const {
    if (!limit.gpu_type.empty()) MUSTER_TRY(check_gpu_type(entry));
    if (limit.per == LimitPer::kAccount && policy_.accounts.empty()) {
      return entry.mistake("this is a limit for each account, but no account is declared",
                           "add [[accounts]], or put it under total");
    }
    return check_reachable(limit, entry, "the limit of " + describe(limit));
  }

  // Quotas

  [[nodiscard]] std::span<const Entry> grant_tables() const { return file_.place_of("quota").elements_of("grant"); }

  [[nodiscard]] Result<> check_gpus_of_a_user(std::uint32_t gpus, const std::string& account, const Entry& entry,
                                              std::string_view what) const {
    const Limit wanted{.scope = account.empty() ? LimitScope::kCluster : LimitScope::kAccount,
                       .name = account,
                       .per = LimitPer::kUser,
                       .measure = Measure::kGpus,
                       .most = gpus};
    return check_reachable(wanted, entry, fmt::format("the {} of {}", what, describe_amount(wanted, gpus)),
                           LimitPer::kUser);
  }

  [[nodiscard]] Result<> check_quotas() const {
    if (policy_.quota)
      MUSTER_TRY(check_gpus_of_a_user(*policy_.quota, "", file_.place_of("quota").place_of("gpus"), "quota"));
    for (const AccountConfig& account : policy_.accounts) {
      if (!account.quota) continue;
      const Entry& entry = source_.table_of("accounts", account.name).place_of("quota");
      MUSTER_TRY(check_gpus_of_a_user(*account.quota, account.name, entry, "quota"));
    }
    for (std::size_t i = 0; i < policy_.grant_rules.size(); ++i)
      MUSTER_TRY(check_grant(policy_.grant_rules[i], grant_tables()[i].place_of("gpus")));
    return {};
  }

  // Among those whom the rule is for.
  [[nodiscard]] std::optional<std::uint32_t> least_quota(const Audience& audience) const {
    const bool any_account = audience.accounts.empty() || !audience.users.empty() || !audience.groups.empty();
    std::optional<std::uint32_t> least = any_account ? policy_.quota : std::nullopt;
    for (const AccountConfig& account : policy_.accounts) {
      if (!any_account && !policy_.includes(audience, {}, account.name)) continue;
      if (const auto quota = policy_.quota_in(account.name)) least = std::min(*quota, least.value_or(*quota));
    }
    return least;
  }

  [[nodiscard]] Result<> check_grant(const GrantRule& rule, const Entry& entry) const {
    const std::optional<std::uint32_t> quota = least_quota(rule.open_to);
    if (!quota) return entry.mistake("this grant rule has no quota to raise", "add gpus = 8, say, under [quota]");
    if (rule.gpus <= *quota) {
      return entry.mistake(fmt::format("a grant of {} GPUs adds nothing to the quota of {}", rule.gpus, *quota),
                           "a grant counts all of a user's GPUs, so make it larger than the quota");
    }
    const Limit wanted{
        .scope = LimitScope::kCluster, .per = LimitPer::kUser, .measure = Measure::kGpus, .most = rule.gpus};
    MUSTER_TRY(check_reachable(wanted, entry, "the grant of " + describe_amount(wanted, rule.gpus)));
    for (const std::string& account : rule.open_to.accounts)
      MUSTER_TRY(check_gpus_of_a_user(rule.gpus, account, entry, "grant"));
    return {};
  }

  // Partitions' defaults

  [[nodiscard]] const HostConfig* find_host(const std::string& name) const {
    const auto host = std::ranges::lower_bound(config_.hosts, name, host_name_less, &HostConfig::name);
    return host != config_.hosts.end() && host->name == name ? &*host : nullptr;
  }

  // What the file does not say of a host may turn out to be enough.
  [[nodiscard]] bool might_have(const std::string& name, std::uint32_t gpus, const Limit& wanted) const {
    const HostConfig* host = find_host(name);
    if (host == nullptr) return true;
    if (host->declares_gpus && host->devices.size() < gpus) return false;
    const std::int64_t has = wanted.measure == Measure::kCpus ? count_of(host->cpus) : host->memory.value;
    return wanted.measure == Measure::kGpus || has == 0 || has >= wanted.most;
  }

  [[nodiscard]] Result<> check_default(const PartitionConfig& partition, std::string_view key, Measure measure,
                                       std::int64_t for_each_gpu) const {
    const std::uint32_t gpus = std::max(partition.policy.default_gpus, 1U);
    const Limit wanted{.scope = LimitScope::kPartition,
                       .name = partition.name,
                       .per = LimitPer::kJob,
                       .measure = measure,
                       .most = for_each_gpu * gpus};
    if (wanted.most == 0) return {};
    const Entry& entry = source_.table_of("partitions", partition.name).place_of(key);
    const std::string what = fmt::format("the default of {} for a job", describe_amount(wanted, wanted.most));
    const auto suffices = [&](const std::string& host) { return might_have(host, gpus, wanted); };
    if (!partition.hosts.empty() && std::ranges::none_of(partition.hosts, suffices)) {
      return entry.mistake(fmt::format("no host of the partition {} has {}{}", partition.name,
                                       measure == Measure::kGpus ? "" : "a GPU and ", what),
                           fmt::format("lower {}, or remove it", key));
    }
    return check_reachable(wanted, entry, what);
  }

  [[nodiscard]] Result<> check_defaults(const PartitionConfig& partition) const {
    const PartitionPolicy& rules = partition.policy;
    MUSTER_TRY(check_default(partition, "default_gpus", Measure::kGpus, rules.default_gpus > 0 ? 1 : 0));
    MUSTER_TRY(check_default(partition, "default_cpus_per_gpu", Measure::kCpus, rules.default_cpus_per_gpu));
    return check_default(partition, "default_memory_per_gpu", Measure::kMemory, rules.default_mebibytes_per_gpu);
  }

  // Reservations

  [[nodiscard]] Result<> check_reservation(const Reservation& reservation) const {
    const Entry& table = source_.table_of("reservations", reservation.name);
    for (const std::string& host : reservation.hosts) {
      if (config_.network || find_host(host) != nullptr) continue;
      return table.place_of("hosts").mistake(
          fmt::format("there is no host {}", host),
          fmt::format("the hosts are {}; leave the key out for all", compress_hostlist(names_of(config_.hosts))));
    }
    if (reservation.end <= reservation.start) {
      return table.place_of("end").mistake(fmt::format("the reservation {} ends before it begins", reservation.name),
                                           "give an end after " + format_time(reservation.start));
    }
    const bool repeats = reservation.repeat != Seconds{0};
    if (repeats && gap_of(reservation) < Seconds{0}) {
      return table.place_of("repeat").mistake(
          fmt::format("the reservation {} repeats before it has ended", reservation.name),
          "make repeat, which counts from one start to the next, longer than the reservation");
    }
    for (const Reservation* earlier = policy_.reservations.data(); earlier != &reservation; ++earlier) {
      if (!collide(*earlier, reservation)) continue;
      return table.place_of("start").mistake(
          fmt::format("the reservations {} and {} would hold a host at the same time", earlier->name, reservation.name),
          "move one of them, or give them different hosts; only maintenance may overlap");
    }
    return repeats && reservation.maintenance ? check_room_between(reservation, table.place_of("repeat")) : Result<>();
  }

  [[nodiscard]] Result<> check_room_between(const Reservation& window, const Entry& entry) const {
    for (const PartitionConfig& partition : config_.partitions) {
      const bool covered =
          window.hosts.empty() ||
          (!partition.hosts.empty() && std::ranges::includes(window.hosts, partition.hosts, host_name_less));
      const Seconds usual = partition.default_time.value_or(partition.max_time);
      if (!covered || usual <= gap_of(window)) continue;
      return entry.mistake(
          fmt::format("{} leaves {} between its windows, but the default time of the partition {} is {}", window.name,
                      span_text(gap_of(window)), partition.name, span_text(usual)),
          "a job without --time would never start; set a shorter default_time under [[partitions]]");
    }
    return {};
  }

  const Config& config_;
  const Policy& policy_;
  const PolicySource& source_;
  const Entry& file_;
  std::vector<std::string> accounts_;
  std::vector<std::string> qos_;
  std::set<std::string> parents_;
};

}  // namespace

const ConfigEntry& PolicySource::table_of(std::string_view list, std::string_view name) const {
  const std::span<const Entry> tables = file->elements_of(list);
  const auto found =
      std::ranges::find_if(tables, [&](const Entry& each) { return each.place_of("name").text == name; });
  return found == tables.end() ? *file : *found;
}

Result<> check_policy(const Config& config, const PolicySource& source) {
  return PolicyChecker(config, source).check();
}

std::unexpected<Error> undeclared(const ConfigEntry& entry, std::string_view kind, std::string_view name,
                                  std::span<const std::string> declared) {
  const std::string add = fmt::format("declare it under [[{}]]", kind == "QOS" ? "qos" : "accounts");
  return entry.mistake(
      fmt::format("there is no {} {}", kind, in_quotes(name)),
      nearest_or(name, declared, declared.empty() ? add : add + ", or use one of " + some_of(declared)));
}

}  // namespace muster
