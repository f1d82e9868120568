#include "modules/recipes/restoring.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/advice/notes.h"
#include "modules/advice/rules_file.h"
#include "modules/recipes/plan.h"
#include "modules/recipes/python_environment.h"

namespace muster::modules {
namespace {

constexpr const char* kRecipeNote = "recipe";
constexpr const char* kBeforeNote = "recipe-before";  // "NAME=value", or "NAME" for one that was not set.
constexpr const char* kAfterNote = "recipe-after";    // Likewise, in the same order.
constexpr const char* kPathNote = "recipe-path";
constexpr const char* kCondaNote = "recipe-conda";

std::string setting_of(const Session& session, std::string_view name) {
  const std::optional<std::string_view> value = session.environment().get(name);
  return value ? fmt::format("{}={}", name, *value) : std::string(name);
}

Result<> set_for_now(Session& session, std::string_view name, std::optional<std::string> value) {
  session.state().notes[kBeforeNote].push_back(setting_of(session, name));
  MUSTER_TRY(session.set_variable(name, std::move(value)));
  session.state().notes[kAfterNote].push_back(setting_of(session, name));
  return {};
}

Result<> put_on_path(Session& session, const std::string& prefix) {
  const std::string programs = prefix + "/bin";
  session.state().notes[kPathNote].push_back(programs);
  return session.change_path("PATH", {.edit = PathEdit::kPrepend, .entries = programs});
}

Result<> activate(Session& session, const Recipe& recipe) {
  if (!recipe.conda.empty()) {
    MUSTER_ASSIGN(const std::string prefix, find_conda(recipe.conda, session.environment()));
    MUSTER_TRY(set_for_now(session, "CONDA_PREFIX", prefix));
    MUSTER_TRY(set_for_now(session, "CONDA_DEFAULT_ENV", recipe.conda.contains('/') ? prefix : recipe.conda));
    MUSTER_TRY(put_on_path(session, prefix));
    session.state().notes[kCondaNote] = {prefix};
    std::ranges::move(conda_hooks(prefix, "activate.d", session.shell()),
                      std::back_inserter(session.effects().commands));
  }
  if (recipe.venv.empty()) return {};
  MUSTER_ASSIGN(const std::string prefix, find_venv(recipe.venv, session.environment()));
  MUSTER_TRY(set_for_now(session, "VIRTUAL_ENV", prefix));
  MUSTER_TRY(set_for_now(session, "PYTHONHOME", std::nullopt));
  return put_on_path(session, prefix);
}

void remember(Session& session, Recipe recipe, const RecipePlan& plan) {
  set_note(session.state(), kWaiversNote, std::move(recipe.waivers));
  set_note(session.state(), kTargetsNote, plan.targets);
  recipe.modules.clear();
  session.state().notes[kRecipeNote] = {format_recipe(recipe)};
}

Result<> cook(Session& session, const Recipe& recipe) {
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(session.environment()));
  MUSTER_TRY(session.purge());
  MUSTER_ASSIGN(const RecipePlan plan, plan_recipe(session, recipe, rules));
  for (const std::string& root : plan.new_roots)
    MUSTER_TRY(session.change_path("MODULEPATH", {.edit = PathEdit::kAppend, .entries = root}));
  MUSTER_TRY(load_exactly(session, plan.steps));
  MUSTER_TRY(activate(session, recipe));
  for (const auto& [name, value] : plan.variables) MUSTER_TRY(set_for_now(session, name, value));
  remember(session, recipe, plan);

  session.messages() += drift_report(recipe, plan);
  for (const std::string& waived : plan.findings.waived) session.tell("waived: " + waived);
  return {};
}

}  // namespace

Result<> restore_recipe(Session& session, const Recipe& recipe) {
  const Result<> done = cook(session, recipe);
  return done ? done : fail_within("cannot restore the recipe " + in_quotes(recipe.name), done.error());
}

std::optional<Recipe> active_recipe(const Session& session) {
  const std::vector<std::string> note = note_of(session.state(), kRecipeNote);
  if (note.empty()) return std::nullopt;
  Result<Recipe> recipe = parse_recipe(note.front());
  return recipe ? std::optional(*std::move(recipe)) : std::nullopt;
}

Result<> leave_recipe(Session& session) {
  for (const std::string& prefix : note_of(session.state(), kCondaNote)) {
    if (session.environment().get("CONDA_PREFIX") != prefix) continue;
    std::ranges::move(conda_hooks(prefix, "deactivate.d", session.shell()),
                      std::back_inserter(session.effects().commands));
  }
  for (const std::string& programs : note_of(session.state(), kPathNote))
    MUSTER_TRY(session.change_path("PATH", {.edit = PathEdit::kReleaseFirst, .entries = programs}));
  const std::vector<std::string> before = note_of(session.state(), kBeforeNote);
  const std::vector<std::string> after = note_of(session.state(), kAfterNote);
  for (std::size_t i = std::min(before.size(), after.size()); i-- > 0;) {
    const auto [name, value] = cut(before[i], '=');
    // What the user has set since then is the user's.
    if (setting_of(session, name) == after[i])
      MUSTER_TRY(session.set_variable(name, std::optional<std::string>(value)));
  }
  return {};
}

}  // namespace muster::modules
