#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/facts.h"
#include "modules/module.h"

namespace muster::modules {

// Code relies on the order within each group.
enum class Act : std::uint8_t {
  // These change the variable that their first word names.
  kSetenv,
  kUnsetenv,
  kPushenv,
  kPrependPath,
  kAppendPath,
  kRemovePath,
  // These act on the shell.
  kSetAlias,
  kUnsetAlias,
  kSetFunction,
  kUnsetFunction,
  kComplete,
  kUncomplete,
  kExecute,
  kSourceScript,
  // These describe the module.
  kFamily,
  kAddProperty,
  kRemoveProperty,
  kExtensions,
  kWhatis,
  kHelp,
  // These speak to the user.
  kMessage,
  kWarning,
  kWrite,
  kError,
  // These act on the load itself.
  kInherit,
  kPurge,
  kRequireFullName,
  // These take modules.
  kLoad,
  kTryLoad,
  kAlwaysLoad,
  kLoadAny,
  kDependsOn,
  kDependsOnAny,
  kPrereq,
  kPrereqAny,
  kConflict,
  kUnload,
  kAlwaysUnload,
  // These belong in rc files.
  kModuleVersion,
  kModuleAlias,
  kHideVersion,
  kHideFile,
  kHide,
  kForbid,
  kDefaultVersion,
};

// One thing that a modulefile asks for, in either language.
struct Action {
  Act act{};
  std::vector<std::string> words{};
  std::vector<Request> requests{};
  ByName<std::vector<std::string>> named{};  // delim, priority, modeA...
  int line = 0;

  [[nodiscard]] std::optional<std::string_view> option(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> word(std::size_t index) const;

  // Whether it names the modes that it is for, and whether it is for this one.
  [[nodiscard]] bool has_modes() const { return named.contains("modeA") || named.contains("mode"); }
  [[nodiscard]] bool applies_in(std::string_view mode) const;

  // Of a path.
  [[nodiscard]] std::string delimiter() const { return std::string(option("delim").value_or(word(2).value_or(":"))); }
};

struct ActForm {
  Act act;
  const char* lua_name;
  std::size_t fewest_words;
};

[[nodiscard]] std::span<const ActForm> act_forms();
[[nodiscard]] constexpr bool changes_variable(Act act) { return act <= Act::kRemovePath; }
[[nodiscard]] constexpr bool takes_modules(Act act) { return act >= Act::kLoad && act <= Act::kAlwaysUnload; }
[[nodiscard]] constexpr bool belongs_in_rc(Act act) { return act >= Act::kModuleVersion; }

// Whether it has the words that it needs.
[[nodiscard]] Result<> check_action(const Action& action);

// What an action that changes a variable makes of its value, leaving counts aside.
[[nodiscard]] std::optional<std::string> value_after(const Action& action, const std::optional<std::string>& value);

// For add_property and remove_property.
void change_properties(std::vector<Property>& properties, const Action& action);

// As Lua, for `module show`.
[[nodiscard]] std::string as_lua(const Action& action);

}  // namespace muster::modules
