#include "modules/recipes/shelf.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/advice/toml_file.h"

namespace muster::modules {
namespace {

constexpr std::string_view kRecipeSuffix = ".toml";

std::optional<std::string> own_shelf(const Environment& environment) {
  const std::string config = environment.value("XDG_CONFIG_HOME");
  if (config.starts_with('/')) return config + "/muster/recipes";
  const std::string home = environment.value("HOME");
  return home.empty() ? std::nullopt : std::optional(home + "/.config/muster/recipes");
}

std::vector<std::string> shelves(const Environment& environment) {
  std::vector<std::string> folders = environment.list("MUSTER_RECIPE_PATH");
  if (const std::optional<std::string> own = own_shelf(environment)) folders.insert(folders.begin(), *own);
  folders.emplace_back("/etc/muster/recipes");
  return folders;
}

Result<RecipeFile> read_recipe_at(const std::string& file) {
  MUSTER_ASSIGN(std::string text, read_saved_file(file));
  Result<Recipe> recipe = parse_recipe(text);
  if (!recipe) return fail_within(printable(file), recipe.error());
  if (recipe->name.empty()) recipe->name = recipe_name_of(file);
  return RecipeFile{std::move(text), *std::move(recipe)};
}

}  // namespace

std::vector<ShelvedRecipe> list_recipes(const Environment& environment) {
  ByName<std::string> files;
  for (const std::string& folder : shelves(environment)) {
    for (const std::string& entry : list_folder(folder)) {
      if (entry.ends_with(kRecipeSuffix) && !entry.starts_with('.'))
        files.try_emplace(recipe_name_of(entry), absolute_path(entry, folder));
    }
  }
  std::vector<ShelvedRecipe> recipes;
  for (const auto& [name, file] : files) {
    const Result<RecipeFile> read = read_recipe_at(file);
    recipes.push_back({name, file, printable(read ? read->recipe.description : "broken: " + read.error().cause)});
  }
  return recipes;
}

bool is_recipe_path(std::string_view name) { return name.contains('/') || name.ends_with(kRecipeSuffix); }

std::optional<std::string> find_recipe(const Environment& environment, const std::string& name) {
  if (is_recipe_path(name)) return name;
  for (const std::string& folder : shelves(environment)) {
    if (std::string file = fmt::format("{}/{}{}", folder, name, kRecipeSuffix); path_exists(file)) return file;
  }
  return std::nullopt;
}

Result<std::string> place_for_recipe(const Environment& environment, const std::string& name) {
  if (printable(name) != name || name.empty() || (name.starts_with('.') && !is_recipe_path(name)))
    return fail(Errc::kBadValue, in_quotes(name) + " cannot be a recipe's name", "use one such as tf15-nccl");
  if (is_recipe_path(name)) return name;
  const std::optional<std::string> folder = own_shelf(environment);
  if (!folder) return fail(Errc::kNotFound, "HOME is not set", "give the recipe's path, such as ./NAME.toml");
  MUSTER_TRY(make_folders(*folder, 0777));
  return fmt::format("{}/{}{}", *folder, name, kRecipeSuffix);
}

std::string recipe_name_of(std::string_view file) {
  std::string_view name = base_name(file);
  if (name.ends_with(kRecipeSuffix)) name.remove_suffix(kRecipeSuffix.size());
  return std::string(name);
}

Result<RecipeFile> read_recipe(const Environment& environment, const std::string& name) {
  if (const std::optional<std::string> file = find_recipe(environment, name)) return read_recipe_at(*file);
  std::vector<std::string> names;
  for (const ShelvedRecipe& recipe : list_recipes(environment)) names.push_back(printable(recipe.name));
  return fail(Errc::kNotFound, "there is no recipe " + in_quotes(name),
              names.empty() ? "`module export NAME` makes one" : "the recipes are " + some_of(names));
}

}  // namespace muster::modules
