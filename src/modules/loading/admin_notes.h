#pragma once

#include <optional>
#include <string>

#include "modules/environment.h"
#include "modules/module.h"

namespace muster::modules {

// What the site's LMOD_ADMIN_FILE tells those who load this module. Each entry there is "KEY|KEY: text" and ends at
// an empty line; a key is a name, a full name or a file, and may hold ".*".
[[nodiscard]] std::optional<std::string> admin_note(const Environment& environment, const Module& module);

}  // namespace muster::modules
