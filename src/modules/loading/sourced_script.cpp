#include "modules/loading/sourced_script.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/interpreters/subprocess.h"
#include "modules/shell.h"

namespace muster::modules {
namespace {

// These print "NAME=value", "alias NAME=value" and "function NAME=body", each ended by a zero byte.
constexpr std::string_view kPrintVariables = "/usr/bin/env -0";
constexpr std::string_view kPrintDefinitions = R"sh(
for _name in "${!BASH_ALIASES[@]}"; do printf 'alias %s=%s\0' "$_name" "${BASH_ALIASES[$_name]}"; done
for _name in $(compgen -A function); do _text=$(declare -f "$_name"); printf 'function %s=%s\0' "$_name" "${_text#*$'\n'}"; done
)sh";
constexpr std::string_view kDivider = "-- sourced --";

std::string script_to_compare(Shell shell, const std::string& script) {
  const std::string print = fmt::format("{}{}\n", kPrintVariables, shell.name == "bash" ? kPrintDefinitions : "");
  const std::string_view source = shell.dialect == Dialect::kSh ? "." : "source";
  return fmt::format("{0}{1} {2} >/dev/null\n/usr/bin/printf '%s\\0' '{3}'\n{0}", print, source, script, kDivider);
}

bool is_shells_own(std::string_view name) {
  static constexpr std::array<std::string_view, 7> kNames{"_",   "SHLVL",         "PWD",      "OLDPWD",
                                                          "PS1", "LOADEDMODULES", "_LMFILES_"};
  return std::ranges::find(kNames, name) != kNames.end() || name.starts_with("_MUSTER_") || !check_variable_name(name);
}

void add_variable(std::vector<Action>& actions, const std::string& name, const std::string& old,
                  const std::string& now) {
  const std::size_t place = old.empty() ? std::string::npos : (':' + now + ':').find(':' + old + ':');
  if (place == std::string::npos) {
    const bool is_new_path = old.empty() && name.ends_with("PATH") && !now.empty();
    actions.push_back({.act = is_new_path ? Act::kPrependPath : Act::kSetenv, .words = {name, now}});
    return;
  }
  if (place > 0) actions.push_back({.act = Act::kPrependPath, .words = {name, now.substr(0, place - 1)}});
  if (const std::size_t end = place + old.size(); end < now.size()) {
    actions.push_back({.act = Act::kAppendPath, .words = {name, now.substr(end + 1)}});
  }
}

std::vector<Action> differences(const ByName<std::string>& before, const ByName<std::string>& after) {
  std::vector<Action> actions;
  for (const auto& [key, now] : after) {
    const auto old = before.find(key);
    if (old != before.end() && old->second == now) continue;
    if (const auto [kind, name] = cut(key, ' '); name && check_command_name(*name)) {
      actions.push_back(
          {.act = kind == "alias" ? Act::kSetAlias : Act::kSetFunction, .words = {std::string(*name), now}});
    } else if (!is_shells_own(key)) {
      add_variable(actions, key, old == before.end() ? "" : old->second, now);
    }
  }
  for (const auto& [key, old] : before) {
    if (!after.contains(key) && !is_shells_own(key)) actions.push_back({.act = Act::kUnsetenv, .words = {key, ""}});
  }
  return actions;
}

}  // namespace

Result<std::vector<Action>> actions_of_script(const std::string& shell, const std::string& script,
                                              const Environment& environment) {
  MUSTER_ASSIGN(const Shell known, find_shell(base_name(shell)));
  const std::string file(cut(trim(script), ' ').first);
  if (file.starts_with('/') && !file.contains('$') && !path_exists(file)) {
    return fail(Errc::kNotFound, fmt::format("there is no script {}", in_quotes(file)));
  }
  // Functions that the shell inherits would hide the script's own definitions of them.
  ByName<std::string> variables = environment.all();
  std::erase_if(variables, [](const auto& variable) { return variable.first.starts_with("BASH_FUNC_"); });
  std::vector<std::string> command{shell, "-c", script_to_compare(known, script)};
  if (known.dialect == Dialect::kCsh) command.insert(command.begin() + 1, "-f");
  MUSTER_ASSIGN(const ProgramOutput output, output_of(std::move(command), variables));

  std::vector<ByName<std::string>> sides(1);
  for (const std::string_view entry : split(output.text, '\0')) {
    if (entry == kDivider) sides.emplace_back();
    if (const auto [name, value] = cut(entry, '='); value) sides.back().emplace(name, *value);
  }
  if (sides.size() != 2) return fail(Errc::kBadValue, fmt::format("the script {} ended its shell", in_quotes(script)));
  return differences(sides.front(), sides.back());
}

std::string remember_action(const Action& action) {
  const char* name = std::ranges::find(act_forms(), action.act, &ActForm::act)->lua_name;
  return fmt::format("{} {} {}", name, action.words[0], action.words[1]);
}

std::optional<Action> recall_action(std::string_view text) {
  const auto [act, rest] = cut(text, ' ');
  const auto [name, value] = cut(rest.value_or(""), ' ');
  for (const ActForm& form : act_forms()) {
    if (act != form.lua_name || !value || form.act > Act::kSetFunction) continue;
    return Action{.act = form.act, .words = {std::string(name), std::string(*value)}};
  }
  return std::nullopt;
}

}  // namespace muster::modules
