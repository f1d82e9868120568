#pragma once

#include <optional>
#include <string>
#include <vector>

#include "admin/import/toml_text.h"
#include "base/result.h"

namespace muster::admin {

struct PilotSetup {
  std::string name;  // Of Muster's partition.
  std::string site_partition;
  importer::TomlTable terms{"[partitions.pilots]"};
  std::vector<std::string> sbatch_options;
  std::string commands;
  std::string cluster;
  std::string folder;
  std::vector<std::string> addresses;
  std::optional<std::uint16_t> port;
};

// Asks the site whether it would take such pilots, and only then writes muster.toml and starts the cluster.
[[nodiscard]] Result<> set_up_pilots(const PilotSetup& setup);

}  // namespace muster::admin
