#pragma once

#include <span>
#include <string>
#include <string_view>

#include "modules/advice/reader.h"
#include "solver/rules.h"

namespace muster::modules {

// Replaces {NAME.root}, {NAME.version} and {NAME.VARIABLE} by what the module of that name among `modules` says.
// All other text stays as it is.
[[nodiscard]] Result<std::string> derive(std::string_view text, std::span<const Module> modules, Reader& reader,
                                         const solver::Rules& rules);

}  // namespace muster::modules
