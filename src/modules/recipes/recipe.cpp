#include "modules/recipes/recipe.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/advice/toml_file.h"

namespace muster::modules {
namespace {

constexpr auto kRecipeKeys =
    std::to_array<std::string_view>({"format", "name", "description", "notes", "for", "waivers", "venv", "conda",
                                     "module_path", "modules", "variables"});
constexpr auto kIngredientKeys = std::to_array<std::string_view>({"name", "by", "checksum"});

Result<Ingredient> ingredient_of(const ConfigEntry& entry) {
  Ingredient ingredient;
  if (entry.type == ConfigEntry::Type::kTable) {
    MUSTER_TRY(entry.expect_keys(kIngredientKeys));
    MUSTER_TRY(entry.read("name", &ConfigEntry::as_remark, ingredient.name));
    MUSTER_TRY(entry.read("by", &ConfigEntry::as_remark, ingredient.by));
    MUSTER_TRY(entry.read("checksum", &ConfigEntry::as_remark, ingredient.checksum));
  } else {
    MUSTER_ASSIGN(ingredient.name, entry.as_remark());
  }
  if (ingredient.name.empty()) return entry.mistake("a module has no name", R"(write it as "NAME/VERSION")");
  return ingredient;
}

Result<> check_waivers(const ConfigEntry& file) {
  for (const ConfigEntry& entry : file.elements_of("waivers")) {
    const auto [holder, other] = cut(entry.text, ':');
    if (!holder.empty() && !other.value_or("").empty()) continue;
    return entry.mistake(fmt::format("{} is not a waiver", in_quotes(entry.text)),
                         R"(write "MODULE:OTHER", where OTHER takes the place of a version that MODULE loads)");
  }
  return {};
}

std::string toml_string(std::string_view text) {
  std::string written = "\"";
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const auto first = static_cast<unsigned char>(text.front());
    if (first == '\n') {
      written += "\\n";
    } else if (length == 0 || first < ' ' || first == 0x7f) {
      written += fmt::format("\\u{:04X}", first);  // A byte that is not UTF-8 is taken for Latin-1.
    } else {
      written.append(first == '"' || first == '\\' ? "\\" : "").append(text.substr(0, length));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return written + '"';
}

std::string text_line(std::string_view key, std::string_view text) {
  return text.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(text));
}

std::string ingredient_line(const Ingredient& ingredient) {
  std::string line = "  { name = " + toml_string(ingredient.name);
  if (!ingredient.by.empty()) line += ", by = " + toml_string(ingredient.by);
  if (!ingredient.checksum.empty()) line += ", checksum = " + toml_string(ingredient.checksum);
  return line + " },\n";
}

}  // namespace

Result<Recipe> parse_recipe(std::string_view text) {
  MUSTER_ASSIGN(const ConfigEntry file, parse_versioned_toml(text));
  MUSTER_TRY(file.expect_keys(kRecipeKeys));
  MUSTER_TRY(file.require("modules", R"(["NAME/VERSION"], above any [variables])"));
  MUSTER_TRY(check_waivers(file));
  Recipe recipe;
  MUSTER_TRY(file.read("name", &ConfigEntry::as_remark, recipe.name));
  MUSTER_ASSIGN(recipe.description, text_in(file, "description"));
  MUSTER_ASSIGN(recipe.notes, texts_in(file, "notes"));
  MUSTER_ASSIGN(recipe.targets, texts_in(file, "for"));
  MUSTER_ASSIGN(recipe.waivers, texts_in(file, "waivers"));
  MUSTER_ASSIGN(recipe.venv, text_in(file, "venv"));
  MUSTER_ASSIGN(recipe.conda, text_in(file, "conda"));
  MUSTER_ASSIGN(recipe.module_path, texts_in(file, "module_path"));
  MUSTER_ASSIGN(recipe.variables, variables_in(file));
  for (const ConfigEntry& entry : file.elements_of("modules")) {
    MUSTER_ASSIGN(recipe.modules.emplace_back(), ingredient_of(entry));
  }
  return recipe;
}

std::string list_line(std::string_view key, const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  std::vector<std::string> written;
  written.reserve(texts.size());
  for (const std::string& text : texts) written.push_back(toml_string(text));
  return fmt::format("{} = [{}]\n", key, join(written, ", "));
}

std::string format_recipe(const Recipe& recipe) {
  std::string text = fmt::format("# A recipe for `module restore` and `sbatch --modules`.\nformat = {}\n", kTomlFormat);
  text += text_line("name", recipe.name) + text_line("description", recipe.description);
  text += list_line("notes", recipe.notes) + list_line("for", recipe.targets) + list_line("waivers", recipe.waivers);
  text += text_line("venv", recipe.venv) + text_line("conda", recipe.conda);
  text += list_line("module_path", recipe.module_path) + "modules = [\n";
  for (const Ingredient& ingredient : recipe.modules) text += ingredient_line(ingredient);
  text += "]\n";
  if (!recipe.variables.empty()) text += "\n[variables]\n";
  for (const auto& [name, value] : recipe.variables) text += fmt::format("{} = {}\n", name, toml_string(value));
  return text;
}

// FNV-1a. Recipes outlive releases, so this must never change.
Result<std::string> checksum_of(const std::string& file) {
  MUSTER_ASSIGN(const std::string text, read_saved_file(file));
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : trim(text)) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace muster::modules
