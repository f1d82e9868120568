#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/shell.h"

// These are found by their folders, so neither conda nor a shell is needed.
namespace muster::modules {

// `path` is absolute or starts with ~/.
[[nodiscard]] Result<std::string> find_venv(const std::string& path, const Environment& environment);

// `name` is an environment's name, or its path.
[[nodiscard]] Result<std::string> find_conda(const std::string& name, const Environment& environment);

// Commands that run the packages' scripts in the environment's "activate.d" or "deactivate.d".
[[nodiscard]] std::vector<std::string> conda_hooks(const std::string& prefix, std::string_view folder, Shell shell);

}  // namespace muster::modules
