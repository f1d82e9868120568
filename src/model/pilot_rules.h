#pragma once

#include <string>
#include <vector>

#include "model/config.h"
#include "model/config_entry.h"
#include "model/pilot.h"

namespace muster {

// A [partitions.pilots] table: what to ask the site for.
struct PilotTerms {
  static constexpr std::uint32_t kMostPilots = 100;

  std::string backs;    // Muster's partition.
  std::string account;  // These four are the site's, or empty for its defaults.
  std::string partition;
  std::string gpu_partition;
  std::string qos;
  std::vector<std::string> options;  // For the site's sbatch.
  PilotSize size{.cpus = whole(8)};  // A pilot for work that needs no GPU has none.
  Seconds time = std::chrono::hours{4};
  std::uint32_t most = 4;
  Seconds idle_time = std::chrono::minutes{2};

  [[nodiscard]] PilotSize size_of_pilot(bool with_gpus) const;

  // What is left for jobs, after an allowance for a pilot's start and end.
  [[nodiscard]] Seconds longest_job() const;

  // "site-cpu1" and so on, or "site-gpu1".
  [[nodiscard]] std::vector<std::string> hosts(bool with_gpus) const;
  [[nodiscard]] HostConfig empty_host(std::string name, bool with_gpus) const;
};

// The [pilots] table, which is about the site, and the partitions that it backs.
struct PilotRules {
  std::string commands;  // The folder of the site's; if empty, they are sought on PATH.
  std::string cluster;   // For a site whose commands serve several; if empty, their default.
  std::string folder;    // One that its nodes share with this host; if empty, the cluster's own is.
  Seconds controller_wait = std::chrono::minutes{5};
  std::vector<PilotTerms> partitions;

  [[nodiscard]] const PilotTerms* find(std::string_view partition) const;
};

// Gives the partitions that have a `pilots` table their hosts and time limits. They must have been read.
[[nodiscard]] Result<PilotRules> read_pilot_rules(const ConfigEntry& file, Config& config);

}  // namespace muster
