#pragma once

#include <span>

#include "admin/import/slurm_hosts.h"
#include "admin/import/slurm_sharing.h"

namespace muster::admin::importer {

// From the NodeSet and PartitionName lines.
[[nodiscard]] Result<std::string> partitions_toml(std::span<const Record> node_sets, std::span<const Record> partitions,
                                                  const SlurmHosts& hosts, Sharing sharing, Remarks& remarks);

}  // namespace muster::admin::importer
