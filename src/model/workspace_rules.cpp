#include "model/workspace_rules.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "model/config.h"

namespace muster {
namespace {

constexpr auto kWorkspaceKeys =
    std::to_array<std::string_view>({"partition", "cpus", "memory", "gpus", "time", "max_cpus", "max_memory",
                                     "max_gpus", "max_time", "max_gpu_time", "max_per_user"});

Result<> read_workspace_defaults(const ConfigEntry& table, WorkspaceRules& rules) {
  MUSTER_TRY(table.read("partition", &ConfigEntry::as_name, rules.partition));
  MUSTER_TRY(table.read("cpus", &ConfigEntry::as_count, rules.cpus));
  MUSTER_TRY(table.read("memory", &ConfigEntry::as_memory, rules.memory));
  MUSTER_TRY(table.read("gpus", &ConfigEntry::as_amount, rules.gpus));
  return table.read("time", &ConfigEntry::as_wait, rules.time);
}

Result<> read_workspace_caps(const ConfigEntry& table, WorkspaceRules& rules) {
  MUSTER_TRY(table.read("max_cpus", &ConfigEntry::as_count, rules.max_cpus));
  MUSTER_TRY(table.read("max_memory", &ConfigEntry::as_memory, rules.max_memory));
  MUSTER_TRY(table.read("max_gpus", &ConfigEntry::as_amount, rules.max_gpus));
  MUSTER_TRY(table.read("max_time", &ConfigEntry::as_wait, rules.max_time));
  MUSTER_TRY(table.read("max_gpu_time", &ConfigEntry::as_wait, rules.max_gpu_time));
  return table.read("max_per_user", &ConfigEntry::as_amount, rules.max_per_user);
}

// Empty if there is none.
std::string_view default_over_its_cap(const WorkspaceRules& rules) {
  if (rules.max_cpus && rules.cpus > *rules.max_cpus) return "cpus";
  if (rules.max_memory && rules.memory > rules.max_memory) return "memory";
  if (rules.max_gpus && rules.gpus > *rules.max_gpus) return "gpus";
  return rules.time > rules.max_time ? "time" : "";
}

}  // namespace

Result<WorkspaceRules> read_workspace_rules(const ConfigEntry* table, const Config& config) {
  WorkspaceRules rules;
  if (table == nullptr) return rules;
  MUSTER_TRY(table->expect_keys(kWorkspaceKeys));
  MUSTER_TRY(read_workspace_defaults(*table, rules));
  MUSTER_TRY(read_workspace_caps(*table, rules));
  if (!rules.partition.empty() && std::ranges::count(config.partitions, rules.partition, &PartitionConfig::name) == 0) {
    return table->find("partition")
        ->mistake(fmt::format("there is no partition {}", rules.partition), "name one of [[partitions]]");
  }
  if (const std::string_view key = default_over_its_cap(rules); !key.empty())
    return table->find(key)->mistake(fmt::format("{0} is more than max_{0}", key), "change one of them");
  return rules;
}

}  // namespace muster
