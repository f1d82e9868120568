#pragma once

#include <string>

#include "base/result.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules::tcl {

// The file runs to its end before any of its actions is performed, as in Lmod.
[[nodiscard]] Result<Ending> run(Evaluation& evaluation, const std::string& file, const std::string& text);

}  // namespace muster::modules::tcl
