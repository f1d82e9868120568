#include "modules/interpreters/action.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/counted_path.h"

namespace muster::modules {
namespace {

// The first row for an act gives the name that `module show` prints.
constexpr auto kActForms = std::to_array<ActForm>({
    {Act::kSetenv, "setenv", 2},
    {Act::kUnsetenv, "unsetenv", 1},
    {Act::kPushenv, "pushenv", 1},
    {Act::kPrependPath, "prepend_path", 2},
    {Act::kAppendPath, "append_path", 2},
    {Act::kRemovePath, "remove_path", 2},
    {Act::kSetAlias, "set_alias", 2},
    {Act::kUnsetAlias, "unset_alias", 1},
    {Act::kSetFunction, "set_shell_function", 2},
    {Act::kUnsetFunction, "unset_shell_function", 1},
    {Act::kComplete, "complete", 3},
    {Act::kUncomplete, "uncomplete", 2},
    {Act::kExecute, "execute", 0},
    {Act::kSourceScript, "source_sh", 2},
    {Act::kFamily, "family", 1},
    {Act::kAddProperty, "add_property", 2},
    {Act::kRemoveProperty, "remove_property", 2},
    {Act::kExtensions, "extensions", 0},
    {Act::kWhatis, "whatis", 0},
    {Act::kHelp, "help", 0},
    {Act::kMessage, "LmodMessage", 0},
    {Act::kWarning, "LmodWarning", 0},
    {Act::kWrite, "LmodMsgRaw", 0},
    {Act::kError, "LmodError", 0},
    {Act::kError, "LmodSystemError", 0},
    {Act::kInherit, "inherit", 0},
    {Act::kPurge, "purge", 0},
    {Act::kRequireFullName, "requireFullName", 0},
    {Act::kLoad, "load", 0},
    {Act::kTryLoad, "try_load", 0},
    {Act::kTryLoad, "try_add", 0},
    {Act::kAlwaysLoad, "always_load", 0},
    {Act::kLoadAny, "load_any", 0},
    {Act::kDependsOn, "depends_on", 0},
    {Act::kDependsOnAny, "depends_on_any", 0},
    {Act::kPrereq, "prereq", 0},
    {Act::kPrereqAny, "prereq_any", 0},
    {Act::kConflict, "conflict", 0},
    {Act::kUnload, "unload", 0},
    {Act::kAlwaysUnload, "always_unload", 0},
    {Act::kModuleVersion, "module_version", 2},
    {Act::kModuleAlias, "module_alias", 2},
    {Act::kHideVersion, "hide_version", 1},
    {Act::kHideFile, "hide_modulefile", 1},
    {Act::kHide, "hide", 0},
    {Act::kForbid, "forbid", 0},
});

const ActForm& form_of(Act act) { return *std::ranges::find(kActForms, act, &ActForm::act); }

std::string lua_string(std::string_view text) {
  if (text.contains('\n') && !text.contains("]]") && !text.ends_with(']')) return fmt::format("[[{}]]", text);
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string request_as_lua(const Request& request) {
  std::string name = lua_string(request.name);
  if (request.latest) return fmt::format("latest({})", name);
  if (!request.has_range()) return name;
  const auto& [_, lowest, highest, latest] = request;
  const std::string from = lowest ? lua_string(lowest->version + (lowest->inclusive ? "" : "<")) : "";
  const std::string to = highest ? lua_string((highest->inclusive ? "" : "<") + highest->version) : "";
  if (lowest && highest) return fmt::format("between({},{},{})", name, from, to);
  return fmt::format("{}({},{})", lowest ? "atleast" : "atmost", name, from + to);
}

}  // namespace

std::optional<std::string_view> Action::option(std::string_view name) const {
  const auto found = named.find(name);
  if (found == named.end() || found->second.empty()) return std::nullopt;
  return found->second.front();
}

std::optional<std::string> Action::word(std::size_t index) const {
  return index < words.size() ? std::optional(words[index]) : std::nullopt;
}

bool Action::applies_in(std::string_view mode) const {
  if (!has_modes()) return true;
  const std::vector<std::string>& modes = named.find(named.contains("modeA") ? "modeA" : "mode")->second;
  return std::ranges::any_of(modes, [&](const std::string& each) { return each == mode || each == "all"; });
}

std::span<const ActForm> act_forms() { return kActForms; }

Result<> check_action(const Action& action) {
  const ActForm& form = form_of(action.act);
  if (action.words.size() < form.fewest_words) {
    return fail(Errc::kBadValue,
                fmt::format("{} needs {} values and has {}", form.lua_name, form.fewest_words, action.words.size()));
  }
  if (action.act == Act::kExecute && !(action.option("cmd") && action.option("modeA"))) {
    return fail(Errc::kBadValue, "execute needs a command and its modes",
                R"(write execute{cmd="...", modeA={"load"}})");
  }
  if (const auto priority = action.option("priority"); priority && !parse_unsigned(*priority, 1'000'000'000)) {
    return fail(Errc::kBadValue, fmt::format("the priority {} is not a whole number", in_quotes(*priority)));
  }
  if (action.act >= Act::kPrependPath && action.act <= Act::kRemovePath && action.delimiter().empty()) {
    return fail(Errc::kBadValue, "a path's delimiter cannot be empty");
  }
  return {};
}

std::optional<std::string> value_after(const Action& action, const std::optional<std::string>& value) {
  if (action.act == Act::kSetenv || action.act == Act::kPushenv) return action.word(1);
  if (action.act == Act::kUnsetenv) return std::nullopt;
  PathEdit edit = action.act == Act::kPrependPath ? PathEdit::kPrepend : PathEdit::kAppend;
  if (action.act == Act::kRemovePath) edit = PathEdit::kRemove;
  PathCounts counts;
  CountedPath path(value, action.delimiter(), counts, Repeats::kMove);
  path.change({.edit = edit, .entries = action.words[1]}, counts);
  return path.value();
}

void change_properties(std::vector<Property>& properties, const Action& action) {
  for (const std::string_view value : split(action.words[1], ':')) {
    Property property{.name = action.words[0], .value = std::string(value)};
    std::erase(properties, property);
    if (action.act == Act::kAddProperty) properties.push_back(std::move(property));
  }
}

std::string as_lua(const Action& action) {
  std::vector<std::string> parts;
  std::ranges::transform(action.words, std::back_inserter(parts), lua_string);
  for (const Request& request : action.requests) parts.push_back(request_as_lua(request));
  for (const auto& [name, values] : action.named) {
    std::vector<std::string> quoted;
    for (const std::string& value : values) quoted.push_back(lua_string(value));
    const bool is_list = values.size() != 1 || name.starts_with("mode");
    parts.push_back(is_list ? fmt::format("{}={{{}}}", name, join(quoted, ",")) : name + '=' + quoted.front());
  }
  const char* name = form_of(action.act).lua_name;
  if (action.named.empty()) return fmt::format("{}({})", name, join(parts, ","));
  return fmt::format("{}{{{}}}", name, join(parts, action.act == Act::kExecute ? ", " : ","));
}

}  // namespace muster::modules
