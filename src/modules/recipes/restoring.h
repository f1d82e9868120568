#pragma once

#include <optional>

#include "base/result.h"
#include "modules/recipes/recipe.h"
#include "modules/session.h"

namespace muster::modules {

// Replaces all that is loaded, but for sticky modules. Drift goes into the session's messages.
[[nodiscard]] Result<> restore_recipe(Session& session, const Recipe& recipe);

// The recipe that was restored last, without its modules; none after a purge.
[[nodiscard]] std::optional<Recipe> active_recipe(const Session& session);

// Takes back that recipe's variables and its conda or venv.
[[nodiscard]] Result<> leave_recipe(Session& session);

}  // namespace muster::modules
