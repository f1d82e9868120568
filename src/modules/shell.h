#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"

namespace muster::modules {

enum class Dialect : std::uint8_t { kSh, kCsh, kFish, kPython };

struct Shell {
  std::string_view name = "bash";
  Dialect dialect = Dialect::kSh;
};

[[nodiscard]] Result<Shell> find_shell(std::string_view name);

// "sh", "csh", "fish" or "python", as myShellType() gives it.
[[nodiscard]] std::string_view type_name(Shell shell);

// What a command asks of the caller's shell besides variables. No value removes the definition.
struct ShellEffects {
  ByName<std::optional<std::string>> aliases;
  ByName<std::optional<std::string>> functions;
  ByName<std::optional<std::string>> completions;
  std::vector<std::string> commands;        // Run last, in the shell's own language.
  std::vector<std::string> first_commands;  // Run before anything changes.
};

// Whether a name can be written into shell code as it is.
[[nodiscard]] Result<> check_variable_name(std::string_view name);
[[nodiscard]] Result<> check_command_name(std::string_view name);

// One word that the shell reads back as exactly `text`.
[[nodiscard]] std::string shell_word(Shell shell, std::string_view text);

[[nodiscard]] std::string code_to_apply(Shell shell, const ByName<std::optional<std::string>>& variables,
                                        const ShellEffects& effects);
[[nodiscard]] std::string code_to_print(Shell shell, std::string_view text);
[[nodiscard]] std::string code_for_status(Shell shell, bool success);

}  // namespace muster::modules
