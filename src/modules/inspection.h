#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules {

struct Inspected {
  std::vector<Action> actions;
  std::vector<std::string> files_read;
  std::vector<std::string> variables_read;
  Result<Ending> ending;  // After an error, the rest holds what came before it.
};

// Runs a modulefile and collects its actions instead of performing them. It sees the variables that it sets.
[[nodiscard]] Inspected inspect(const Subject& subject, const Environment& environment, Catalogue& catalogue,
                                std::span<const Loaded> loaded = {});

}  // namespace muster::modules
