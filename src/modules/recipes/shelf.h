#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/recipes/recipe.h"

// Where recipes are kept: with the user, in the folders of MUSTER_RECIPE_PATH, and in /etc/muster/recipes.
namespace muster::modules {

struct ShelvedRecipe {
  std::string name;
  std::string file;
  std::string description;  // One printable line; for a recipe that cannot be read, why not.
};

// By name. Of several with one name, only the first.
[[nodiscard]] std::vector<ShelvedRecipe> list_recipes(const Environment& environment);

// A name with a slash, or that ends in .toml, is a path.
[[nodiscard]] bool is_recipe_path(std::string_view name);

// The file that a name or a path means. A path need not exist.
[[nodiscard]] std::optional<std::string> find_recipe(const Environment& environment, const std::string& name);

// Where the user's own recipe of this name, or path, belongs.
[[nodiscard]] Result<std::string> place_for_recipe(const Environment& environment, const std::string& name);

// "tf" for "/site/tf.toml"
[[nodiscard]] std::string recipe_name_of(std::string_view file);

struct RecipeFile {
  std::string text;
  Recipe recipe;  // Named after its file, if it has no name.
};

[[nodiscard]] Result<RecipeFile> read_recipe(const Environment& environment, const std::string& name);

}  // namespace muster::modules
