#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "modules/advice/finder.h"
#include "modules/advice/waiver.h"
#include "solver/problem.h"
#include "solver/rules.h"

namespace muster::modules {

// The two halves of "horovod" or "horovod/0.19".
[[nodiscard]] Result<const solver::Target*> target_named(std::string_view text, const solver::Rules& rules);
[[nodiscard]] std::string target_version(std::string_view text);

// Some modules and their modulefiles' edges, in the solver's terms. The problem's first units are those modules.
class Survey {
 public:
  Survey(std::vector<Module> all, Reader& reader, Finder& finder);

  // Where `checking`, the modules are those that are loaded together, in whatever order and by whatever means.
  void add_edges_of(solver::UnitId unit, bool checking);

  // After the edges: one module for each name and for each family.
  void add_limits();

  // The rules must be added afterwards.
  [[nodiscard]] Result<solver::UnitId> add_target(const std::string& text, const solver::Rules& rules);

  void allow(const Waiver& waiver);
  [[nodiscard]] Waiver waiver_for(solver::FactId edge, const solver::Members& members) const;

  [[nodiscard]] std::optional<solver::UnitId> unit_of(const Module& module) const;

  // These modules, which come newest first, with one rank for each release.
  [[nodiscard]] std::vector<solver::Choice> ranked(std::span<const Module> newest_first) const;

  // Whether a plain `module load` of the edge's subject would meet it with this very module.
  [[nodiscard]] bool is_plain(solver::FactId edge, const solver::Choice& choice) const;
  [[nodiscard]] bool is_counted_edge(solver::FactId edge) const { return counted_.contains(edge); }
  [[nodiscard]] bool opens_a_folder(solver::UnitId unit) const;

  std::vector<Module> modules;
  solver::Problem problem;

 private:
  [[nodiscard]] std::vector<solver::UnitId> satisfying(const Request& request) const;
  void add_choices(const Request& request, Relation relation, solver::Fact& fact);
  void add_need(solver::UnitId unit, const Edge& edge, solver::Fact fact, bool checking);
  void add_obstacle(solver::UnitId unit, std::string verb, std::string why, solver::Severity severity);
  void add_conditions_of(solver::UnitId unit, const Facts& facts);
  void add_visibility_of(solver::UnitId unit);
  void add_conflict(solver::UnitId unit, const Edge& edge, solver::Fact fact, bool checking);

  Reader* reader_;
  Finder* finder_;
  ByName<solver::UnitId> by_file_;
  ByName<std::vector<solver::UnitId>> by_name_;  // And by full name.
  ByName<std::vector<solver::Choice>> families_;
  std::map<solver::FactId, std::string> plain_;
  std::set<solver::FactId> counted_;
};

}  // namespace muster::modules
