#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "modules/counted_path.h"
#include "modules/environment.h"
#include "modules/facts.h"
#include "modules/module.h"

namespace muster::modules {

enum class Standing : std::uint8_t {
  kActive,
  kInactive,  // Its folder has left MODULEPATH; it returns when a module of its name can be found again.
  kPending,   // Its modulefile is running.
};

struct Loaded {
  Module module;
  std::string asked;      // The name it was loaded by.
  std::string pulled_by;  // The full name of the module that loaded it; empty if the user did.
  int depth = 0;          // How many modulefiles were running when it was loaded.
  int dependents = 0;     // How many depends_on() hold it; 0 if it was loaded in any other way.
  Standing standing = Standing::kActive;
  std::vector<Property> properties{};
  std::vector<std::string> families{};
  std::vector<std::string> depends_on{};    // The names of the modules that it holds.
  std::vector<std::string> module_paths{};  // What it added to MODULEPATH.
  std::vector<std::string> sourced{};       // What its source_sh() scripts did, to undo without running them again.

  [[nodiscard]] bool is_active() const { return standing == Standing::kActive; }
  [[nodiscard]] bool is_sticky() const;
  bool operator==(const Loaded&) const = default;
};

// The module that satisfies a request, or the alias that it names; or null.
[[nodiscard]] const Loaded* find_among(std::span<const Loaded> modules, const Request& request, Standing standing,
                                       Catalogue& catalogue);

// What one `module` command leaves for the next. It travels in the environment, so subshells and jobs inherit it.
struct State {
  std::vector<Loaded> modules;  // In the order their loads finished.
  ByName<PathCounts> path_counts;
  ByName<std::vector<std::optional<std::string>>> pushed;  // The value before pushenv, then each pushed.
  ByName<std::vector<std::string>> notes;                  // Lists that verbs keep: waivers, the active recipe.
  std::optional<std::string> first_module_path;            // What `module reset` returns to.
  bool operator==(const State&) const = default;
};

// Takes over from Lmod if that has acted last. Errc::kBadValue if the variables that hold it are damaged.
[[nodiscard]] Result<State> read_state(const Environment& environment);

// The little that LOADEDMODULES and _LMFILES_ tell.
[[nodiscard]] State state_from_lists(const Environment& environment);

// Sets LOADEDMODULES and _LMFILES_.
void write_lists(const State& state, Environment& environment);

// Sets those and the variables that hold the rest.
void write_state(const State& state, Environment& environment);

}  // namespace muster::modules
