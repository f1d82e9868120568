#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/interpreters/action.h"

namespace muster::modules {

// Runs a set-up script, with any arguments, in a shell of its own, and gives the actions that have the same effect:
// on variables, and from bash on aliases and functions too.
[[nodiscard]] Result<std::vector<Action>> actions_of_script(const std::string& shell, const std::string& script,
                                                            const Environment& environment);

// Such an action as one string, for Loaded::sourced, and back.
[[nodiscard]] std::string remember_action(const Action& action);
[[nodiscard]] std::optional<Action> recall_action(std::string_view text);

}  // namespace muster::modules
