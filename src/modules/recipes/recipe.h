#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "solver/rules.h"

namespace muster::modules {

struct Ingredient {
  std::string name;        // The full name, unless someone wrote the recipe by hand.
  std::string by{};        // The module that loads it; empty if the user does.
  std::string checksum{};  // Of its modulefile, when the recipe was exported.
};

// A set of modules that can be passed on, with what its users need to know. docs/recipes.md gives the format.
struct Recipe {
  std::string name;
  std::string description{};
  std::vector<std::string> notes{};
  std::vector<std::string> targets{};
  std::vector<std::string> waivers{};
  std::string venv{};
  std::string conda{};
  std::vector<std::string> module_path{};
  std::vector<Ingredient> modules{};
  std::vector<solver::Variable> variables{};
};

// An error names the line.
[[nodiscard]] Result<Recipe> parse_recipe(std::string_view text);
[[nodiscard]] std::string format_recipe(const Recipe& recipe);

// One line of a recipe: `key = ["a", "b"]`.
[[nodiscard]] std::string list_line(std::string_view key, const std::vector<std::string>& texts);

// Tells whether a file has changed by accident; it is no defence against malice.
[[nodiscard]] Result<std::string> checksum_of(const std::string& file);

}  // namespace muster::modules
