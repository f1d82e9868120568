#pragma once

#include <optional>
#include <string>
#include <vector>

#include "modules/interpreters/evaluation.h"
#include "modules/loading/loader.h"

namespace muster::modules {

// Applies a modulefile's actions to the session: as they are to load it, reversed to unload it.
class Application final : public Evaluation {
 public:
  // `alone` passes over what the file says about other modules.
  Application(Loader& loader, const Loaded& loaded, Mode mode, bool alone = false);

  [[nodiscard]] Result<> perform(const Action& action) override;
  [[nodiscard]] const Environment& environment() const override { return session_.environment(); }
  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) override;
  [[nodiscard]] std::span<const Loaded> loaded() const override { return session_.modules(); }
  [[nodiscard]] Catalogue* catalogue() override { return &session_.catalogue(); }

  // The names of the loaded modules that share a family with this one.
  [[nodiscard]] const std::vector<std::string>& rivals() const { return rivals_; }

 private:
  [[nodiscard]] Result<> change_variable(const Action& action, bool undo);
  [[nodiscard]] Result<> change_path(const Action& action, bool undo);
  [[nodiscard]] Result<> push_variable(const std::string& name, std::optional<std::string> value);
  [[nodiscard]] Result<> pop_variable(const std::string& name);
  [[nodiscard]] Result<> define(const Action& action, bool undo);
  [[nodiscard]] Result<> source_script(const Action& action);
  [[nodiscard]] Result<> join_family(const std::string& family);
  [[nodiscard]] Result<> set_family_variables(const std::string& family, bool undo);
  [[nodiscard]] Result<> speak(const Action& action);
  [[nodiscard]] Result<> inherit();
  [[nodiscard]] Result<> relate(const Action& action);
  [[nodiscard]] Result<> unrelate(const Action& action);
  [[nodiscard]] Result<> check_relations(const Action& action) const;
  [[nodiscard]] Result<> load_or_hold_one(const Action& action);
  [[nodiscard]] Result<> depend_on(const Request& request);

  // The module's entry in the session.
  [[nodiscard]] Loaded& own();

  Loader& loader_;
  Session& session_;
  bool alone_;
  Loaded spare_;                        // Stands in when a nested load has taken the entry's place.
  std::optional<Environment> earlier_;  // As before unloading began.
  Environment lists_;
  std::vector<std::string> rivals_;
};

}  // namespace muster::modules
