#pragma once

#include <lua.h>

#include <optional>
#include <string>

#include "modules/interpreters/evaluation.h"
#include "modules/interpreters/watchdog.h"

namespace muster::modules::lua {

// The file that a Lua thread is running.
struct Running {
  Evaluation& evaluation;
  Watchdog* watchdog = nullptr;
  std::optional<Error> failure{};  // Once set, pcall() cannot make the file succeed.
  int failed_line = 0;
  bool declined = false;
  ByName<std::string> own_variables{};  // From posix.setenv().
};

// Kept in the space that Lua reserves beside each thread.
[[nodiscard]] Running*& running(lua_State* lua);

// The name that modulefiles have in Lua's own messages, which would shorten a path.
inline constexpr const char* kChunkName = "=modulefile";

// The innermost line of the modulefile; safe in a signal handler.
[[nodiscard]] int current_line(lua_State* lua);

// Defines the global functions of modulefiles, and leaves on the stack a table of those that the prelude builds on.
void define_functions(lua_State* lua);

}  // namespace muster::modules::lua
