#include "modules/recipes/verbs.h"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/in_words.h"
#include "base/text.h"
#include "modules/advice/notes.h"
#include "modules/advice/rules_file.h"
#include "modules/collection.h"
#include "modules/recipes/derived.h"
#include "modules/recipes/plan.h"
#include "modules/recipes/python_environment.h"
#include "modules/recipes/restoring.h"
#include "modules/recipes/shelf.h"

namespace muster::modules::verbs {
namespace {

// In load order, but each after the module that opens its folder, which may have been loaded again since.
std::vector<const Loaded*> in_restoring_order(const Session& session) {
  std::vector<const Loaded*> order;
  for (const Loaded& loaded : session.modules()) {
    if (!loaded.is_active()) continue;
    const auto is_from_its_folder = [&](const Loaded* other) {
      return other->module.root != loaded.module.root &&
             std::ranges::count(loaded.module_paths, other->module.root) > 0;
    };
    order.insert(std::ranges::find_if(order, is_from_its_folder), &loaded);
  }
  return order;
}

Result<> take_modules(const Session& session, Recipe& recipe) {
  std::vector<LoadStep> steps;
  recipe.modules.clear();
  for (const Loaded* loaded : in_restoring_order(session)) {
    MUSTER_ASSIGN(std::string checksum, checksum_of(loaded->module.file));
    recipe.modules.push_back({loaded->module.full_name(), loaded->pulled_by, std::move(checksum)});
    steps.push_back({loaded->module});
  }
  if (steps.empty()) return fail(Errc::kWrongState, "no modules are loaded", "load what the recipe is to hold");
  recipe.module_path = roots_needed_by(session, steps);
  return {};
}

Result<std::string> lasting_path(const std::string& path) {
  if (path.empty() || path.starts_with("~/")) return path;
  MUSTER_ASSIGN(const std::string here, current_folder());
  return tidy_path(absolute_path(path, here));
}

// What is active, unless an option says otherwise; an empty value means none.
Result<> take_python(const Context& context, Recipe& recipe) {
  const Environment& environment = context.environment();
  const auto take = [&](std::string& path, const std::string& active, auto find) {
    if (path.empty() || find(path, environment) != active) path = active;
  };
  const bool is_base = environment.get("CONDA_DEFAULT_ENV") == "base" && recipe.conda.empty();
  take(recipe.venv, environment.value("VIRTUAL_ENV"), find_venv);
  take(recipe.conda, is_base ? "" : environment.value("CONDA_PREFIX"), find_conda);
  if (!context.options.venv.empty()) {
    MUSTER_ASSIGN(recipe.venv, lasting_path(context.options.venv.back()));
  }
  if (!context.options.conda.empty()) {
    const std::string& conda = context.options.conda.back();
    MUSTER_ASSIGN(recipe.conda, conda.contains('/') ? lasting_path(conda) : conda);
  }
  if (!recipe.venv.empty()) MUSTER_TRY(find_venv(recipe.venv, environment));
  if (!recipe.conda.empty()) MUSTER_TRY(find_conda(recipe.conda, environment));
  return {};
}

// The restored recipe's variables may refer to a module that has been unloaded since.
void drop_stale_variables(Context& context, const solver::Rules& rules, Recipe& recipe) {
  const Company company = company_of(context.session);
  Reader reader(context.session);
  std::erase_if(recipe.variables, [&](const solver::Variable& variable) {
    const Result<std::string> value = derive(variable.value, company.modules, reader, rules);
    if (!value) context.warn(fmt::format("the variable {} is left out: {}", variable.name, value.error().cause));
    return !value;
  });
}

// A target's variables are those that the loaded modules can give a value.
Result<> take_targets(const Context& context, const solver::Rules& rules, Recipe& recipe) {
  const Company company = company_of(context.session);
  recipe.targets = split_list(join(context.options.purposes, ","));
  if (recipe.targets.empty()) recipe.targets = company.surroundings.targets;
  Reader reader(context.session);
  for (const std::string& text : recipe.targets) {
    MUSTER_ASSIGN(const solver::Target* target, target_named(text, rules));
    for (const solver::Variable& variable : target->variables) {
      const bool is_new = std::ranges::count(recipe.variables, variable.name, &solver::Variable::name) == 0;
      if (is_new && derive(variable.value, company.modules, reader, rules)) recipe.variables.push_back(variable);
    }
  }
  return {};
}

Result<> take_settings(const Options& options, Recipe& recipe) {
  if (!options.description.empty()) recipe.description = options.description.back();
  recipe.notes.insert(recipe.notes.end(), options.notes.begin(), options.notes.end());
  for (const std::string& setting : options.settings) {
    const auto [name, value] = cut(setting, '=');
    if (!value) return fail(Errc::kBadValue, "--set needs NAME=VALUE", "write one such as 'NCCL_HOME={NCCL.root}'");
    MUSTER_TRY(check_variable_name(name));
    std::erase_if(recipe.variables, [&](const solver::Variable& old) { return old.name == name; });
    recipe.variables.push_back({std::string(name), std::string(*value)});
  }
  return {};
}

// Starts from the recipe that was restored, so that restoring and exporting brings one up to date.
Result<Recipe> recipe_of_session(Context& context) {
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(context.environment()));
  Recipe recipe = active_recipe(context.session).value_or(Recipe{});
  recipe.waivers = note_of(context.session.state(), kWaiversNote);
  MUSTER_TRY(take_modules(context.session, recipe));
  MUSTER_TRY(take_python(context, recipe));
  drop_stale_variables(context, rules, recipe);
  MUSTER_TRY(take_targets(context, rules, recipe));
  MUSTER_TRY(take_settings(context.options, recipe));

  MUSTER_ASSIGN(const RecipePlan plan, plan_recipe(context.session, recipe, rules));
  for (const std::string& problem : plan.findings.problems) context.warn("the recipe's set is broken: " + problem);
  recipe.waivers.clear();
  for (const Waiver& waiver : plan.findings.waivers) recipe.waivers.push_back(waiver.text());
  return recipe;
}

Result<> shelve(Context& context, const std::string& name, Recipe recipe) {
  MUSTER_ASSIGN(const std::string file, place_for_recipe(context.environment(), name));
  if (struct stat status{}; ::stat(file.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode))
      return fail(Errc::kBadValue, printable(file) + " is not a plain file",
                  "without a name, the recipe goes to stdout");
    if (!context.options.force) return fail(Errc::kWrongState, printable(file) + " exists", "--force replaces it");
  }
  recipe.name = recipe_name_of(file);
  const mode_t mask = ::umask(0);
  ::umask(mask);
  MUSTER_TRY(replace_file(file, format_recipe(recipe), 0666 & ~mask));
  context.session.tell(fmt::format("exported {} to {}", counted(recipe.modules.size(), "module"), printable(file)));
  if (!is_recipe_path(name) && !collection_files(context.environment(), name).empty())
    context.warn(
        fmt::format("`module restore {}` means your collection of that name; restore the recipe by its path", name));
  return {};
}

}  // namespace

Result<> export_recipe(Context& context) {
  if (context.arguments.size() > 1) return fail(Errc::kBadValue, "name one recipe at a time");
  MUSTER_ASSIGN(Recipe recipe, recipe_of_session(context));
  if (!context.arguments.empty()) return shelve(context, context.arguments.front(), std::move(recipe));
  recipe.name.clear();
  context.print(format_recipe(recipe));
  return {};
}

Result<> recipes(Context& context) {
  const std::vector<ShelvedRecipe> shelved = list_recipes(context.environment());
  if (shelved.empty() && !context.options.terse) context.say("No recipes. `module export NAME` makes one.\n");
  for (const auto& [name, file, description] : shelved) {
    context.say(printable(name) + (context.options.terse ? "" : fmt::format(" ({})", printable(file))) + '\n');
    if (!context.options.terse && !description.empty()) context.say("  " + description + '\n');
  }
  return {};
}

Result<> restore_named_recipe(Context& context, const std::string& name) {
  MUSTER_ASSIGN(const RecipeFile file, read_recipe(context.environment(), name));
  MUSTER_TRY(restore_recipe(context.session, file.recipe));
  for (const std::string& note : file.recipe.notes) {
    for (const std::string_view line : split(trim(note), '\n')) context.session.tell("note: " + printable(line));
  }
  context.session.tell("restored the recipe " + in_quotes(file.recipe.name));
  return {};
}

}  // namespace muster::modules::verbs
