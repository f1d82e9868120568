#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/state.h"

// What Lmod leaves behind, so that its users keep their collections and the modules of running shells and jobs.
namespace muster::modules {

struct LmodTable {
  std::vector<Loaded> modules;
  std::vector<std::string> module_path;
  std::optional<std::string> first_module_path;
};

// From the Lua table that Lmod writes. It is parsed, never run.
[[nodiscard]] Result<LmodTable> read_lmod_table(std::string_view text);

// From Lmod's variables, if they are there and sound.
[[nodiscard]] std::optional<State> state_left_by_lmod(const Environment& environment);

}  // namespace muster::modules
