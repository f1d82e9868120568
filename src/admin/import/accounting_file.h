#pragma once

#include "admin/import/slurm_file.h"

namespace muster::admin::importer {

// Reads what `sacctmgr dump` writes, and the table of `sacctmgr -P show qos`, which older dumps need beside them.
// Each record's head is Cluster, Parent, Account, User or QOS, with its name.
[[nodiscard]] Result<std::vector<Record>> read_accounting_file(const std::string& path);

}  // namespace muster::admin::importer
