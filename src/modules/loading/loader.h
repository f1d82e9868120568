#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/interpreters/evaluation.h"
#include "modules/session.h"

namespace muster::modules {

// Keeps the list of loaded modules while modulefiles load and unload each other.
class Loader {
 public:
  // `force` unloads sticky modules, and those whose files fail.
  explicit Loader(Session& session, bool force = false) : session_(session), force_(force) {}

  // For the user, or for the modulefile that is running.
  [[nodiscard]] Result<> load(const Request& request);
  [[nodiscard]] Result<> load_each(std::span<const Request> requests, bool skip_missing = false);
  [[nodiscard]] Result<> unload(const Request& request);

  // As depends_on(): loads the module if need be, and unloads it when the last holder lets go.
  [[nodiscard]] Result<> hold(const Request& request);
  [[nodiscard]] Result<> release(const Request& request);

  // These put sticky modules back afterwards.
  [[nodiscard]] Result<> unload_for_user(std::span<const Request> requests);
  [[nodiscard]] Result<> purge();

  [[nodiscard]] Result<> load_alone(const Loaded& wanted);

  // Loads `module` where `saved` stood, with its own dependencies in place of those restored for that.
  [[nodiscard]] Result<> load_changed(const Loaded& saved, const Module& module);

  [[nodiscard]] Result<> follow_module_path();
  [[nodiscard]] Result<> reload_all();

  // Defines the aliases and functions of the loaded modules again.
  [[nodiscard]] Result<> refresh();

  // Also by the name that it was loaded by, and whether or not it is active.
  [[nodiscard]] const Loaded* find_to_unload(const Request& request);

  // By the module's name; or null. Any load or unload may move it.
  [[nodiscard]] Loaded* entry(std::string_view name);

  [[nodiscard]] Session& session() { return session_; }

  // Whether a file that is being unloaded should see the variables that this command has unset.
  [[nodiscard]] bool recalls_variables() const { return recalls_variables_; }

 private:
  [[nodiscard]] Result<> load_as(const Request& request, int dependents);
  [[nodiscard]] Result<> load_module(const Loaded& wanted, bool alone = false);
  [[nodiscard]] Result<> make_room_for(const Module& module);
  [[nodiscard]] Result<> check_no_cycle(const Module& module) const;
  [[nodiscard]] Result<> replace_rivals(const Loaded& wanted, const std::vector<std::string>& rivals, bool alone);
  [[nodiscard]] Result<> unload_module(std::string name);
  [[nodiscard]] Result<Ending> evaluate_to_unload(const Loaded& loaded);
  [[nodiscard]] Result<> run_to_unload(const Loaded& loaded);
  [[nodiscard]] Result<> put_back_sticky(const std::vector<Loaded>& before);
  [[nodiscard]] Result<> reload_or_deactivate(const std::string& name, bool even_unchanged);
  [[nodiscard]] Result<> reload_each(bool even_unchanged);
  [[nodiscard]] Result<> follow_if_outermost();
  void forget(std::string_view name);

  static constexpr int kMostReplacements = 8;

  Session& session_;
  int replacements_ = 0;  // Of rivals, one within another.
  int rounds_ = 0;        // Of following MODULEPATH.
  bool force_;
  bool recalls_variables_ = false;
  bool is_rearranging_ = false;  // MODULEPATH is followed only afterwards.
  std::vector<Module> running_;  // Outermost first.
};

// The active module that meets a dependency, which may give a partial version; or null.
[[nodiscard]] const Loaded* find_held(const Session& session, const Request& request);

}  // namespace muster::modules
