#pragma once

#include <optional>
#include <string>

#include "model/config_entry.h"

namespace muster {

// The [workspaces] table: what `muster dev` gets unless it asks, and the most that it may ask for.
struct WorkspaceRules {
  std::string partition;
  std::uint32_t cpus{};  // Zero here leaves it as for any job.
  std::optional<Mebibytes> memory;
  std::uint32_t gpus{};
  std::optional<Seconds> time;

  std::optional<std::uint32_t> max_cpus;
  std::optional<Mebibytes> max_memory;
  std::optional<std::uint32_t> max_gpus;
  Seconds max_time = kUnlimited;
  Seconds max_gpu_time = kUnlimited;
  std::optional<std::uint32_t> max_per_user;
};

struct Config;

// `table` is null if the file has none. The partitions must have been read.
[[nodiscard]] Result<WorkspaceRules> read_workspace_rules(const ConfigEntry* table, const Config& config);

}  // namespace muster
