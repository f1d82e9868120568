#include "admin/import/slurm_sharing.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

// Null for ALL, which restricts nothing.
const Setting* restriction(const Record& partition, std::string_view key, Remarks& remarks) {
  const Setting* setting = partition.find(key);
  if (setting == nullptr || !(split_list(setting->value).empty() || equals_ignoring_case(setting->value, "all")))
    return setting;
  remarks.add(*setting, Fate::kNotNeeded, "Muster behaves like this anyway");
  return nullptr;
}

// The partition's own, or else the cluster's.
const Setting* nearest_setting(const Record& partition, const Sharing& sharing, std::string_view key) {
  const Setting* own = partition.find(key);
  return own != nullptr ? own : sharing.settings.find(key);
}

std::string value_of(const Setting* setting) { return setting != nullptr ? to_lower(setting->value) : ""; }

void write_audience(const Record& partition, const Accounting& accounting, TomlTable& table, Remarks& remarks) {
  const Setting* groups = restriction(partition, "AllowGroups", remarks);
  const Setting* accounts = accounting.accounts.empty() ? nullptr : restriction(partition, "AllowAccounts", remarks);
  if (accounts == nullptr || std::ranges::count(split_list(value_of(accounts)), "root") > 0) {
    if (groups != nullptr) table.set("groups", toml_strings(split_list(groups->value)));
    return;
  }
  std::vector<std::string> known;
  for (const std::string& given : split_list(value_of(accounts))) {
    std::string name = allowed_name(given, *accounts, remarks);
    if (std::ranges::count(accounting.accounts, name) > 0) {
      known.push_back(std::move(name));
    } else {
      remarks.add(*accounts, Fate::kChanged, fmt::format("the dump has no account {}, so it is left out", name));
    }
  }
  // An empty list would open the partition to everyone.
  known.empty() ? table.set("users", R"(["root"])") : table.set("accounts", toml_strings(known));
  if (groups != nullptr)
    remarks.warn(*groups, Fate::kNoEquivalent,
                 "a partition cannot ask for both an account and a group: the account will do");
}

void write_qos_list(const Record& partition, Accounting& accounting, TomlTable& table, Remarks& remarks) {
  const Setting* allowed = restriction(partition, "AllowQos", remarks);
  const Setting* list = allowed != nullptr ? allowed : partition.find("DenyQos");
  if (list == nullptr) return;
  std::vector<std::string> names;
  if (allowed != nullptr) {
    for (const std::string& name : split_list(list->value))
      names.push_back(qos_named(name, *list, accounting.qos, remarks));
  } else {
    const std::vector<std::string> denied = split_list(value_of(list));
    for (const SlurmQos& qos : accounting.qos) {
      if (std::ranges::count(denied, qos.name) == 0) names.push_back(qos.name);
    }
    remarks.add(*list, Fate::kChanged, "the partition lists the others, so a new QOS must be added to it");
  }
  if (names.empty()) {
    remarks.warn(*list, Fate::kNoEquivalent, "this denies every QOS, but the partition will take them all");
  } else {
    table.set("qos", toml_strings(names));
  }
}

Result<> write_preemption(const Record& partition, const Sharing& sharing, TomlTable& table, Remarks& remarks) {
  MUSTER_ASSIGN(const std::int64_t tier, tier_in(partition));
  if (tier != 1) table.set("tier", std::to_string(tier));
  const std::string type = value_of(sharing.settings.find("PreemptType"));
  const bool by_qos = std::ranges::any_of(sharing.accounting.qos, &SlurmQos::preemptible);
  const bool outranked = tier < sharing.top_tier;
  const Setting* mode = nearest_setting(partition, sharing, "PreemptMode");
  const Setting* grace = partition.find("GraceTime");
  if (!outranked && !by_qos) {
    for (const Setting* idle : {partition.find("PreemptMode"), grace}) {
      if (idle != nullptr) remarks.add(*idle, Fate::kNotNeeded, "nothing outranks this partition's jobs");
    }
    return {};
  }
  const std::string how = by_qos || type.ends_with("partition_prio") ? value_of(mode) : "off";
  if (how.contains("cancel")) {
    table.set("preemption", R"("cancel")");
  } else if (!how.contains("requeue")) {
    table.set("preemption", R"("never")");
    if (how.contains("suspend") || how.contains("gang"))
      remarks.add(*mode, Fate::kNoEquivalent, "no job is suspended to make room, so these jobs are never preempted");
    return {};
  }
  if (outranked && by_qos) remarks.warn(*mode, Fate::kChanged, "partitions of a higher tier will preempt as well");
  if (grace == nullptr) return {};
  MUSTER_ASSIGN(const std::int64_t seconds, number_in(*grace, limits::kDays * 86400));
  table.set("grace", toml_span(Seconds(seconds)));
  return {};
}

Result<> write_defaults(const Record& partition, bool has_gpus, const Sharing& sharing, TomlTable& table,
                        Remarks& remarks) {
  for (const std::string_view key : {"DefCpuPerGPU", "DefMemPerGPU"}) {
    const Setting* setting = has_gpus ? nearest_setting(partition, sharing, key) : partition.find(key);
    if (setting == nullptr) continue;
    if (!has_gpus || setting->value == "0" || value_of(setting) == "unlimited") {
      remarks.add(*setting, Fate::kNotNeeded, has_gpus ? "it gives no default" : "the partition has no GPUs");
    } else if (key == "DefCpuPerGPU") {
      MUSTER_ASSIGN(const std::int64_t cpus, number_in(*setting, limits::kCount));
      table.set("default_cpus_per_gpu", std::to_string(cpus));
    } else {
      MUSTER_ASSIGN(const Mebibytes memory, setting->located(parse_memory(setting->value)));
      table.set("default_memory_per_gpu", toml_memory(memory));
    }
  }
  return {};
}

void remark_on_enforcement(const Sharing& sharing, Remarks& remarks) {
  const Setting* enforced = sharing.settings.find("AccountingStorageEnforce");
  const std::string value = value_of(enforced);
  const bool is_on = !value.empty() && value != "0" && value != "none";
  if (!sharing.accounting.accounts.empty()) {
    const Setting shown = enforced != nullptr ? *enforced : Setting{.key = "AccountingStorageEnforce"};
    remarks.add(shown, Fate::kChanged, "membership, QOS and limits are always enforced");
  } else if (is_on) {
    remarks.warn(*enforced, Fate::kNoEquivalent,
                 "any user may run jobs, with no limits; add --accounting with the file from `sacctmgr dump`");
  } else if (enforced != nullptr) {
    remarks.add(*enforced, Fate::kNotNeeded, "Muster behaves like this anyway");
  }
}

}  // namespace

Result<std::int64_t> tier_in(const Record& partition) {
  const Setting* tier = partition.find("PriorityTier", "Priority");
  return tier != nullptr ? number_in(*tier, UINT16_MAX) : 1;
}

Result<Seconds> write_sharing(const Record& partition, bool has_gpus, const Sharing& sharing, TomlTable& table,
                              Remarks& remarks) {
  Accounting& accounting = sharing.accounting;
  write_audience(partition, accounting, table, remarks);
  if (!accounting.qos.empty()) write_qos_list(partition, accounting, table, remarks);
  MUSTER_TRY(write_preemption(partition, sharing, table, remarks));
  MUSTER_TRY(write_defaults(partition, has_gpus, sharing, table, remarks));
  const Setting* own = accounting.qos.empty() ? nullptr : partition.find("QOS");
  if (own == nullptr || own->value.empty()) return kUnlimited;
  const std::string name = qos_named(own->value, *own, accounting.qos, remarks);
  const Limits& limits = std::ranges::find(accounting.qos, name, &SlurmQos::name)->limits;
  limits.write(table);
  return limits.max_time;
}

std::vector<std::string_view> sharing_keys(const Accounting& accounting) {
  std::vector<std::string_view> keys{"AllowGroups", "PriorityTier", "Priority",    "PreemptMode",
                                     "GraceTime",   "DefCpuPerGPU", "DefMemPerGPU"};
  if (!accounting.accounts.empty()) keys.emplace_back("AllowAccounts");
  if (!accounting.qos.empty()) keys.insert(keys.end(), {"AllowQos", "DenyQos", "QOS"});
  return keys;
}

Result<std::string> scheduling_toml(const Sharing& sharing, Remarks& remarks) {
  const Record& settings = sharing.settings;
  remark_on_enforcement(sharing, remarks);
  TomlTable table("[scheduling]");
  if (const Setting* type = settings.find("PriorityType"); value_of(type).ends_with("basic")) {
    table.set("order", R"("arrival")");
  } else if (type != nullptr) {
    remarks.add(*type, Fate::kChanged, "priority is by fair share, shortness, age and QOS");
  }
  if (value_of(settings.find("SchedulerType")).ends_with("builtin")) table.set("backfill", "false");
  if (const Setting* decay = settings.find("PriorityDecayHalfLife"); decay != nullptr && !decay->value.empty()) {
    MUSTER_ASSIGN(const Seconds half_life, decay->located(parse_time_limit(decay->value)));
    table.set("half_life", toml_span(half_life));
  }
  return table.text();
}

}  // namespace muster::admin::importer
