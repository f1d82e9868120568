#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "modules/catalogue.h"
#include "modules/environment.h"
#include "modules/shell.h"
#include "modules/state.h"

namespace muster::modules {

// The caller's shell as this command has changed it so far. Nothing reaches the shell until the command has succeeded,
// so after an error a session is only fit to be thrown away. To try something out, work on a copy.
class Session {
 public:
  Session(Environment environment, State state, Shell shell, Catalogue& catalogue);

  // Active and inactive, in load order.
  [[nodiscard]] const std::vector<Loaded>& modules() const { return state_.modules; }

  // The active module that satisfies a request, through aliases; or null.
  [[nodiscard]] const Loaded* find_loaded(const Request& request) const;

  // These act for the user, as the verbs of the same names do. `force` unloads sticky and broken modules too.
  [[nodiscard]] Result<> load(const Request& request);
  [[nodiscard]] Result<> unload(const Request& request, bool force = false);
  [[nodiscard]] Result<> purge(bool force = false);

  // Loads exactly this module, and none that its modulefile asks for: for collections and recipes, which list all.
  // `wanted` gives the name to find it by (`asked`), and `pulled_by`, `depth` and `dependents` to record.
  [[nodiscard]] Result<> load_alone(const Loaded& wanted);

  // No value unsets.
  [[nodiscard]] Result<> set_variable(std::string_view name, std::optional<std::string> value);
  [[nodiscard]] Result<> change_path(std::string_view name, PathChange change);

  // Reloads the modules whose files MODULEPATH no longer leads to, and revives inactive ones.
  // load() and unload() do this themselves.
  [[nodiscard]] Result<> follow_module_path();

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] Shell shell() const { return shell_; }
  [[nodiscard]] ShellEffects& effects() { return effects_; }
  [[nodiscard]] State& state() { return state_; }
  [[nodiscard]] const State& state() const { return state_; }

  // With its roots set to this session's MODULEPATH.
  [[nodiscard]] Catalogue& catalogue() const;

  // Whether MODULEPATH has changed since the last call.
  [[nodiscard]] bool take_module_path_change() { return std::exchange(module_path_changed_, false); }

  // Whether this command has unloaded or replaced any module.
  [[nodiscard]] bool has_unloaded() const { return has_unloaded_; }
  void note_unload() { has_unloaded_ = true; }

  // Whether a modulefile that this command has loaded conflicts with any name but its own.
  [[nodiscard]] bool has_met_conflict() const { return has_met_conflict_; }
  void note_conflict() { has_met_conflict_ = true; }

  // The variables to set and unset in the shell, with those that carry the state.
  [[nodiscard]] Result<ByName<std::optional<std::string>>> changes() const;

  // What modulefiles and loading have to say, for stderr.
  [[nodiscard]] std::string& messages() { return messages_; }
  void tell(std::string_view text);  // Adds "module: `text`" and a newline, unless quiet.
  void be_quiet() { quiet_ = true; }
  [[nodiscard]] bool is_quiet() const;

  // As in Lmod, LmodWarning() lets the command go on but gives it status 1.
  void note_warning() { has_warned_ = true; }
  [[nodiscard]] bool has_warned() const { return has_warned_; }

 private:
  [[nodiscard]] Result<> store(std::string_view name, std::optional<std::string> value);
  void note_module_path();

  Environment environment_;
  State state_;
  Shell shell_;
  Catalogue* catalogue_;
  ShellEffects effects_;
  ByName<CountedPath> paths_;  // Each is split once, however many modules add to it.
  std::vector<std::string> roots_;
  std::string messages_;
  bool module_path_changed_ = false;
  bool has_unloaded_ = false;
  bool has_met_conflict_ = false;
  bool quiet_ = false;
  bool has_warned_ = false;
};

}  // namespace muster::modules
