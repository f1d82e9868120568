#pragma once

#include <span>

#include "admin/import/slurm_file.h"

// Why each of Slurm's keys that Muster does not translate is left behind.
namespace muster::admin::importer {

enum class Section : std::uint8_t { kCluster, kNode, kNodeSet, kPartition, kGres, kAssociation, kQos };

// Remarks on each setting of the line that is not among `translated`, and on each that a later one replaces.
void account_for(const Record& record, Section section, std::span<const std::string_view> translated, Remarks& remarks);

// The settings by which Slurm kept some users out of a partition, and which are not among `translated`.
[[nodiscard]] std::vector<std::string> access_rules_of(const Record& partition,
                                                       std::span<const std::string_view> translated);

}  // namespace muster::admin::importer
