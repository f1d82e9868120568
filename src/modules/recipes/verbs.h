#pragma once

#include <string>

#include "base/result.h"
#include "modules/context.h"

namespace muster::modules::verbs {

[[nodiscard]] Result<> export_recipe(Context& context);
[[nodiscard]] Result<> recipes(Context& context);

// `module restore`, for a name or a path that is no collection's.
[[nodiscard]] Result<> restore_named_recipe(Context& context, const std::string& name);

}  // namespace muster::modules::verbs
