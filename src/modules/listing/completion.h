#pragma once

#include <string>
#include <string_view>

#include "modules/session.h"

namespace muster::modules::listing {

// The words that could take the place of the last one in `line`, which starts with `module` or `ml`; one on each line.
// None needs quoting in any shell.
[[nodiscard]] std::string completions_of(std::string_view line, const Session& session);

}  // namespace muster::modules::listing
