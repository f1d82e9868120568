#pragma once

#include <string>
#include <vector>

#include "modules/advice/exact_load.h"
#include "modules/advice/findings.h"
#include "modules/recipes/recipe.h"

namespace muster::modules {

// What a recipe comes to on today's modulefiles.
struct RecipePlan {
  std::vector<std::string> new_roots;  // To append to MODULEPATH.
  std::vector<LoadStep> steps;
  std::vector<solver::Variable> variables;  // With their values.
  std::vector<std::string> targets;         // Those that the rules know.
  std::vector<std::string> drift;
  Findings findings;
};

// Changes nothing. It fails if one of the recipe's modules has gone or cannot be read.
[[nodiscard]] Result<RecipePlan> plan_recipe(const Session& session, const Recipe& recipe, const solver::Rules& rules);

// The folders of these modules that none of the earlier ones adds to MODULEPATH.
[[nodiscard]] std::vector<std::string> roots_needed_by(const Session& session, std::span<const LoadStep> steps);

// Drift, and what the set is known to break, as lines for stderr.
[[nodiscard]] std::string drift_report(const Recipe& recipe, const RecipePlan& plan);

}  // namespace muster::modules
