#pragma once

#include <string>

#include "base/result.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules::lua {

// Each action is performed as the file comes to it.
[[nodiscard]] Result<Ending> run(Evaluation& evaluation, const std::string& file, const std::string& text);

}  // namespace muster::modules::lua
