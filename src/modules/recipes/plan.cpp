#include "modules/recipes/plan.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/recipes/derived.h"

namespace muster::modules {
namespace {

bool has_name(std::string_view full_name, const std::string& name) {
  return full_name == name || full_name.starts_with(name + '/');
}

std::vector<Module> modules_of(std::span<const LoadStep> steps) {
  std::vector<Module> modules(steps.size());
  std::ranges::transform(steps, modules.begin(), &LoadStep::module);
  return modules;
}

class RecipePlanner {
 public:
  RecipePlanner(const Session& session, const Recipe& recipe, Reader& reader, RecipePlan& plan)
      : recipe_(recipe), reader_(reader), catalogue_(reader.catalogue()), plan_(plan) {
    // As it will be after a purge.
    std::vector<std::string> roots = standing_roots(session);
    for (const Loaded& loaded : session.modules()) {
      if (loaded.is_sticky()) roots.insert(roots.begin(), loaded.module_paths.begin(), loaded.module_paths.end());
    }
    catalogue_.set_roots(std::move(roots));
  }

  Result<> plan_modules() {
    for (const Ingredient& ingredient : recipe_.modules) MUSTER_TRY(visit(ingredient));
    if (missing_.empty()) return {};
    return fail(Errc::kNotFound, printable(join(missing_, "; ")),
                "change the recipe, or find a new set with `module solve` and export that");
  }

 private:
  // The recipe's own folders are a last resort: its author's may not be this user's.
  std::optional<Module> find_exactly(const Ingredient& ingredient) {
    const auto look = [&] {
      std::optional<Module> module = catalogue_.find(request_for(ingredient.name));
      return module && !ingredient.checksum.empty() && module->full_name() != ingredient.name ? std::nullopt : module;
    };
    if (std::optional<Module> module = look()) return module;
    std::vector<std::string> roots = catalogue_.roots();
    for (const std::string& root : recipe_.module_path) {
      if (std::ranges::count(roots, root) > 0 || !path_exists(root)) continue;
      roots.push_back(root);
      plan_.new_roots.push_back(root);
    }
    catalogue_.set_roots(std::move(roots));
    return look();
  }

  void note_missing(const std::string& name) {
    std::vector<std::string> others;
    for (const Module& other : catalogue_.versions_of(name.contains('/') ? parent_of(name) : name))
      others.push_back(other.version);
    missing_.push_back(
        fmt::format("{} is not installed{}", name, others.empty() ? "" : " (only " + some_of(others) + ')'));
  }

  void note_drift(const Ingredient& ingredient, const Module& module) {
    if (module.full_name() != ingredient.name) {
      plan_.drift.push_back(
          fmt::format("{} is no exact version, and now means {}", ingredient.name, module.full_name()));
    } else if (!ingredient.checksum.empty() && checksum_of(module.file) != ingredient.checksum) {
      plan_.drift.push_back(fmt::format("the modulefile of {} has changed: {}", ingredient.name, module.file));
    }
  }

  Result<> visit(const Ingredient& ingredient) {
    if (!seen_.insert(ingredient.name).second) return {};
    const std::optional<Module> module = find_exactly(ingredient);
    if (!module) {
      note_missing(ingredient.name);
      return {};
    }
    if (const auto reason = catalogue_.why_forbidden(*module))
      return fail(Errc::kDenied, fmt::format("this site forbids loading {}", module->full_name()), *reason);
    if (const auto [other, is_new] = names_.emplace(module->name, module->full_name()); !is_new) {
      if (other->second == module->full_name()) return {};
      return fail(Errc::kBadValue, printable(fmt::format("it has both {} and {}", other->second, module->full_name())),
                  "remove one of them");
    }
    note_drift(ingredient, *module);
    const Result<Facts>& facts = reader_.facts_of(*module);
    // One that fails only when it is read by itself was loaded well when the recipe was exported.
    if (!facts && checksum_of(module->file) != ingredient.checksum) return std::unexpected(facts.error());
    std::vector<Edge> edges = facts ? facts->edges : std::vector<Edge>();
    // A module that opens a folder may load from it, and then comes first.
    const auto later = std::ranges::stable_partition(edges, [&](const Edge& edge) {
      return facts->module_paths.empty() || catalogue_.find(edge.targets.front()).has_value();
    });
    for (const Edge& edge : std::span(edges.begin(), later.begin())) MUSTER_TRY(follow(ingredient, *module, edge));
    plan_.steps.push_back({*module, ingredient.by});
    if (facts) take_effects_of(*facts);
    for (const Edge& edge : later) MUSTER_TRY(follow(ingredient, *module, edge));
    return {};
  }

  void take_effects_of(const Facts& facts) {
    reader_.take_variables_of(facts);
    for (const std::string& root : facts.module_paths) {
      std::vector<std::string> roots = catalogue_.roots();
      std::erase(roots, root);
      roots.insert(roots.begin(), root);
      catalogue_.set_roots(std::move(roots));
    }
  }

  std::string name_of(const Request& request) {
    if (const std::optional<Module> module = catalogue_.find(request)) return module->name;
    return request.name.contains('/') ? parent_of(request.name) : request.name;
  }

  // An exported recipe has its order already. One written by hand may leave out what its modules load.
  Result<> follow(const Ingredient& holder, const Module& module, const Edge& edge) {
    if (edge.relation == Relation::kConflict || edge.relation == Relation::kUnload) return {};
    for (const Request& target : edge.targets) {
      const std::string name = name_of(target);
      if (names_.contains(name)) return {};
      const auto listed =
          std::ranges::find_if(recipe_.modules, [&](const Ingredient& each) { return has_name(each.name, name); });
      if (listed != recipe_.modules.end()) return holder.checksum.empty() ? visit(*listed) : Result<>();
    }
    if (!brings_in(edge.relation) || !reader_.insists_on(edge, module, modules_of(plan_.steps))) return {};
    for (const Request& target : edge.targets) {
      const std::optional<Module> other = catalogue_.find(target);
      if (!other) continue;
      if (!holder.checksum.empty())
        plan_.drift.push_back(fmt::format("{} loads {}, which the recipe lacks", holder.name, other->full_name()));
      return visit({.name = other->full_name(), .by = module.full_name()});
    }
    if (edge.relation != Relation::kTryLoad) note_missing(edge.targets.front().name);
    return {};
  }

  const Recipe& recipe_;
  Reader& reader_;
  Catalogue& catalogue_;
  RecipePlan& plan_;
  std::set<std::string> seen_;
  ByName<std::string> names_;  // The full name for each name.
  std::vector<std::string> missing_;
};

}  // namespace

Result<RecipePlan> plan_recipe(const Session& session, const Recipe& recipe, const solver::Rules& rules) {
  RecipePlan plan;
  Reader reader(session);
  Finder finder(session, reader, rules);
  MUSTER_TRY(RecipePlanner(session, recipe, reader, plan).plan_modules());

  for (const std::string& target : recipe.targets) {
    if (target_named(target, rules)) {
      plan.targets.push_back(target);
    } else {
      plan.drift.push_back(fmt::format("it is for {}, which the rules here do not know", target));
    }
  }
  const Company company{
      .modules = modules_of(plan.steps), .surroundings = {.targets = plan.targets}, .waivers = recipe.waivers};
  MUSTER_ASSIGN(const Survey survey, survey_of(company, reader, finder, rules));
  plan.findings = findings_for(survey, everything_in(survey));
  for (const auto& [name, text] : recipe.variables) {
    Result<std::string> value = derive(text, company.modules, reader, rules);
    if (!value) return fail_within(name, value.error());
    plan.variables.push_back({name, *std::move(value)});
  }
  return plan;
}

std::vector<std::string> roots_needed_by(const Session& session, std::span<const LoadStep> steps) {
  Reader reader(session);
  std::vector<std::string> needed;
  std::set<std::string> known;
  for (const LoadStep& step : steps) {
    if (known.insert(step.module.root).second) needed.push_back(step.module.root);
    if (const Result<Facts>& facts = reader.facts_of(step.module))
      known.insert(facts->module_paths.begin(), facts->module_paths.end());
  }
  const std::vector<std::string> order = module_roots(session.environment());
  std::ranges::stable_sort(needed, {}, [&](const std::string& root) { return std::ranges::find(order, root); });
  return needed;
}

std::string drift_report(const Recipe& recipe, const RecipePlan& plan) {
  std::string report;
  const auto add = [&](std::string_view trouble, const std::vector<std::string>& lines) {
    for (const std::string& line : lines)
      report +=
          fmt::format("module: warning: {} the recipe {}: {}\n", trouble, in_quotes(recipe.name), printable(line));
  };
  add("drift in", plan.drift);
  add("a problem in", plan.findings.problems);
  return report;
}

}  // namespace muster::modules
