#pragma once

#include "admin/import/slurm_accounts.h"

// The parts of slurm.conf that say who may use a partition, and who goes first.
namespace muster::admin::importer {

// What the rest of the site means for a partition's line.
struct Sharing {
  const Record& settings;
  Accounting& accounting;
  std::int64_t top_tier = 1;
};

[[nodiscard]] Result<std::int64_t> tier_in(const Record& partition);

// Adds to the partition's table, and returns the time limit of its QOS.
[[nodiscard]] Result<Seconds> write_sharing(const Record& partition, bool has_gpus, const Sharing& sharing,
                                            TomlTable& table, Remarks& remarks);

// The keys of a partition's line that this translates. The others are left to account_for().
[[nodiscard]] std::vector<std::string_view> sharing_keys(const Accounting& accounting);

// [scheduling]
[[nodiscard]] Result<std::string> scheduling_toml(const Sharing& sharing, Remarks& remarks);

}  // namespace muster::admin::importer
