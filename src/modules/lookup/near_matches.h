#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modules/module.h"

namespace muster::modules {

// A few names or full names among `modules` that `typed` may be a mistake for, best first.
// `modules` has the versions of each name together, lowest first.
[[nodiscard]] std::vector<std::string> near_matches_among(std::span<const Module> modules, std::string_view typed);

}  // namespace muster::modules
