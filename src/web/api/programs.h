#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "web/worker/child.h"

// Running Muster's commands as if the user had logged in and typed them.
namespace muster::web::api {

inline constexpr Seconds kCommandPatience{60};

struct Shell {
  std::vector<std::string> variables;  // "NAME=value"
  std::vector<std::string> warnings;
};

// Start-up files can take seconds, so questions share an answer for a minute. A job always gets a fresh one.
enum class Freshness : bool { kRecent, kFresh };
[[nodiscard]] Result<Shell> login_shell(Freshness freshness);

// Runs `module ARGUMENT...` in it.
[[nodiscard]] Result<> change_modules(Shell& shell, std::span<const std::string> arguments);

// What follows `module solve` or `module load --solve`.
[[nodiscard]] Result<std::vector<std::string>> solver_arguments(std::span<const std::string> modules,
                                                                std::span<const std::string> swaps);

// The lines of a command's standard error, without its name.
[[nodiscard]] std::vector<std::string> remarks_in(std::string_view complaint);

// The error that a command has reported there.
[[nodiscard]] std::unexpected<Error> failure_in(std::string_view complaint, Errc code);

}  // namespace muster::web::api
