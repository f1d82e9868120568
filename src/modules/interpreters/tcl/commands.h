#pragma once

#include <tcl.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/interpreters/evaluation.h"
#include "modules/interpreters/watchdog.h"

namespace muster::modules::tcl {

// The file that an interpreter is running.
struct Running {
  Evaluation& evaluation;
  Watchdog* watchdog = nullptr;
  std::vector<Action> actions{};
  ByName<std::optional<std::string>> own_variables{};  // From assignments to env().
  std::string_view command{};                          // The outermost one that is running.
  int command_line = 0;

  // As it would be if the actions so far had been performed.
  [[nodiscard]] std::optional<std::string> variable(std::string_view name);
  [[nodiscard]] ByName<std::string> variables();

  // The line within `command` that holds both pieces of text; or its first.
  [[nodiscard]] int line_with(std::string_view first, std::string_view second) const;
};

// `running` points at the file while there is one.
void define_commands(Tcl_Interp* tcl, Running** running);

// Makes a fresh env array that shows the file's variables and leaves the process's alone.
void link_env_array(Tcl_Interp* tcl, Running& running);

// As UTF-8.
[[nodiscard]] std::string text_of(Tcl_Obj* object);
[[nodiscard]] Tcl_Obj* object_for(std::string_view text);

}  // namespace muster::modules::tcl
