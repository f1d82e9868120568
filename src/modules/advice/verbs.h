#pragma once

#include <span>

#include "base/result.h"
#include "modules/context.h"

namespace muster::modules::verbs {

[[nodiscard]] Result<> solve(Context& context);
[[nodiscard]] Result<> doctor(Context& context);
[[nodiscard]] Result<> why(Context& context);

// --solve, or an option that means nothing without it.
[[nodiscard]] bool asks_for_solving(const Options& options);

// `module load --solve`
[[nodiscard]] Result<> load_solved(Context& context);

// After a plain load. `before` is what was loaded when the command began.
void warn_if_broken(Context& context, std::span<const Loaded> before);

}  // namespace muster::modules::verbs
