#pragma once

#include <optional>
#include <span>
#include <string>

#include "admin/import/translation.h"

namespace muster::admin::importer {

// With no `gres_path`, a gres.conf beside slurm.conf is read if there is one.
[[nodiscard]] Result<Translation> from_slurm(const std::string& path, const std::optional<std::string>& gres_path,
                                             std::string_view this_host,
                                             std::span<const std::string> accounting_paths = {});

}  // namespace muster::admin::importer
