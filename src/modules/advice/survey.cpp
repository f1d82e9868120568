#include "modules/advice/survey.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "solver/wording.h"

namespace muster::modules {

using solver::Choice;
using solver::Fact;
using solver::FactId;
using solver::UnitId;

namespace {

// Unloading a name to load another version of it is a swap, and no conflict.
bool loads_it_again(const Facts& facts, const Edge& unload) {
  const std::string_view name = cut(unload.targets.front().name, '/').first;
  return std::ranges::any_of(facts.edges, [&](const Edge& edge) {
    return brings_in(edge.relation) && cut(edge.targets.front().name, '/').first == name;
  });
}

}  // namespace

std::string target_version(std::string_view text) {
  const std::size_t end = text.find_first_of("/@");
  return end == std::string_view::npos ? "" : std::string(text.substr(end + 1));
}

Result<const solver::Target*> target_named(std::string_view text, const solver::Rules& rules) {
  const std::string_view name = text.substr(0, text.find_first_of("/@"));
  const solver::Target* target = rules.find_target(name);
  if (target == nullptr) {
    std::vector<std::string> names;
    names.reserve(rules.targets.size());
    for (const solver::Target& known : rules.targets) names.push_back(known.name);
    return fail(Errc::kNotFound, fmt::format("the rules know no target {}", in_quotes(text)),
                fmt::format("--for takes {}, with a version if you like, as in NAME/1.2", some_of(names)));
  }
  const std::string version = target_version(text);
  if (name == text || (!version.empty() && is_digit(version.front()) && !version.contains(':'))) return target;
  return fail(Errc::kBadValue, fmt::format("{} has no single version", in_quotes(text)), "write it as in NAME/1.2");
}

Survey::Survey(std::vector<Module> all, Reader& reader, Finder& finder)
    : modules(std::move(all)), reader_(&reader), finder_(&finder) {
  for (const Module& module : modules) {
    const UnitId unit = problem.add(solver::Unit{module.name, module.version});
    by_file_.emplace(module.file, unit);
    by_name_[module.name].push_back(unit);
    if (!module.version.empty()) by_name_[module.full_name()].push_back(unit);
  }
}

std::optional<UnitId> Survey::unit_of(const Module& module) const {
  const auto found = by_file_.find(module.file);
  return found == by_file_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Choice> Survey::ranked(std::span<const Module> newest_first) const {
  std::vector<Choice> choices;
  const Module* last = nullptr;
  std::size_t rank = 0;
  for (const Module& module : newest_first) {
    const std::optional<UnitId> unit = unit_of(module);
    if (!unit) continue;
    if (last && (last->name != module.name || solver::release_of(last->version) != solver::release_of(module.version)))
      ++rank;
    last = &module;
    choices.push_back({*unit, rank});
  }
  return choices;
}

std::vector<UnitId> Survey::satisfying(const Request& request) const {
  auto found = by_name_.find(request.name);
  if (found == by_name_.end()) found = by_name_.find(reader_->catalogue().resolve_alias(request.name));
  if (found == by_name_.end()) return {};
  std::vector<UnitId> units = found->second;
  std::erase_if(units, [&](UnitId unit) { return !request.in_range(modules[unit].version); });
  return units;
}

// The default comes first, as the modulefile would have it; then newer before older; then hidden ones.
void Survey::add_choices(const Request& request, Relation relation, Fact& fact) {
  const std::vector<UnitId> exact = satisfying(request);
  const auto add = [&](UnitId unit, std::size_t rank) {
    if (unit != fact.subject && std::ranges::count(fact.choices, unit, &Choice::unit) == 0)
      fact.choices.push_back({unit, rank});
  };
  const Meaning& meaning = finder_->meaning_of(request);
  if (meaning.plain && brings_in(relation)) {
    if (const std::optional<UnitId> plain = unit_of(*meaning.plain)) add(*plain, 0);
  }
  for (const Choice& choice : ranked(meaning.modules)) {
    const bool is_named = std::ranges::count(exact, choice.unit) > 0 || is_beneath(modules[choice.unit], request);
    if (brings_in(relation) || is_named) add(choice.unit, choice.rank + 1);
  }
  for (const UnitId unit : exact) add(unit, modules.size() + 1);
  fact.name = meaning.name;
  fact.pinned = meaning.pinned;
  if (meaning.plain) plain_.try_emplace(problem.facts.size(), meaning.plain->full_name());
}

void Survey::add_need(UnitId unit, const Edge& edge, Fact fact, bool checking) {
  const Request& first = edge.targets.front();
  // Most edges name one version, which is loaded. That spares a look in its folder.
  if (const auto met = by_name_.find(first.name); checking && met != by_name_.end()) {
    if (const UnitId other = met->second.front(); other == unit || modules[other].full_name() == first.name) {
      fact.choices = {{other}};
      fact.name = modules[other].name;
    }
  }
  if (edge.relation == Relation::kTryLoad && !finder_->meaning_of(first).plain) return;
  const bool is_met = !fact.choices.empty();
  std::vector<std::string> wanted;
  for (const Request& target : edge.targets) {
    wanted.push_back(in_words(target));
    if (!is_met) add_choices(target, edge.relation, fact);
  }
  if (checking && fact.choices.empty() && !reader_->insists_on(edge, modules[unit], modules)) return;
  std::ranges::stable_sort(fact.choices, {}, &Choice::rank);
  if (edge.targets.size() > 1) fact.name.clear();
  fact.kind = brings_in(edge.relation) ? Fact::Kind::kLoads : Fact::Kind::kNeeds;
  fact.verb = brings_in(edge.relation) ? "loads" : "needs";
  fact.wanted = solver::listed(wanted, "or");
  const FactId id = problem.add(std::move(fact));
  if (is_counted(edge.relation)) counted_.insert(id);
}

void Survey::add_conflict(UnitId unit, const Edge& edge, Fact fact, bool checking) {
  for (const UnitId other : satisfying(edge.targets.front())) {
    if (modules[other].name != modules[unit].name) fact.choices.push_back({other});
  }
  if (fact.choices.empty() || (checking && !reader_->insists_on(edge, modules[unit], modules))) return;
  fact.kind = Fact::Kind::kExcludes;
  fact.verb = edge.relation == Relation::kConflict ? "conflicts with" : "unloads";
  problem.add(std::move(fact));
}

void Survey::add_obstacle(UnitId unit, std::string verb, std::string why, solver::Severity severity) {
  problem.add(Fact{.kind = Fact::Kind::kUnusable,
                   .subject = unit,
                   .verb = std::move(verb),
                   .severity = severity,
                   .why = std::move(why)});
}

// What matters only for a module that is yet to be loaded.
void Survey::add_conditions_of(UnitId unit, const Facts& facts) {
  if (const std::optional<std::string> forbidden = reader_->catalogue().why_forbidden(modules[unit]))
    add_obstacle(unit, "is forbidden here", *forbidden, solver::Severity::kError);
  // It may only be waiting for another module of the set, so it is not ruled out.
  if (!facts.refusal.empty()) add_obstacle(unit, "may refuse to load", facts.refusal, solver::Severity::kWarning);
}

void Survey::add_visibility_of(UnitId unit) {
  if (std::vector<Choice> hiders = ranked(finder_->hiders_of(modules[unit])); !hiders.empty()) {
    problem.add(Fact{.kind = Fact::Kind::kExcludes,
                     .subject = unit,
                     .choices = std::move(hiders),
                     .verb = "gives way to the build that comes with"});
  }
  const std::vector<Module> openers = finder_->openers_of(modules[unit]);
  if (openers.empty()) return;
  std::vector<std::string> labels(openers.size());
  std::ranges::transform(openers, labels.begin(), &Module::full_name);
  problem.add(Fact{.kind = Fact::Kind::kNeeds,
                   .subject = unit,
                   .choices = ranked(openers),
                   .verb = "is visible only with",
                   .wanted = solver::listed(labels, "or")});
}

void Survey::add_edges_of(UnitId unit, bool checking) {
  const Module& module = modules[unit];
  const Result<Facts>& facts = reader_->facts_of(module);
  if (!facts) {
    // A modulefile may load well, but not without its side effects or as if nothing were loaded.
    const bool is_doubtful = checking && path_exists(module.file);
    add_obstacle(unit, "has a modulefile that fails when read by itself", facts.error().cause,
                 is_doubtful ? solver::Severity::kWarning : solver::Severity::kError);
    return;
  }
  if (!checking) {
    add_conditions_of(unit, *facts);
    add_visibility_of(unit);
  }
  for (const std::string& family : facts->families) {
    if (std::ranges::count(families_[family], unit, &Choice::unit) == 0) families_[family].push_back({unit});
  }
  for (const Edge& edge : facts->edges) {
    Fact fact{.subject = unit, .source = fmt::format("{}:{}", module.file, edge.line)};
    if (edge.relation != Relation::kConflict && edge.relation != Relation::kUnload) {
      add_need(unit, edge, std::move(fact), checking);
    } else if (edge.relation == Relation::kConflict || (!checking && !loads_it_again(*facts, edge))) {
      add_conflict(unit, edge, std::move(fact), checking);
    }
  }
}

void Survey::add_limits() {
  solver::allow_one_version_each(problem);
  for (const auto& [family, members] : families_) {
    if (members.size() < 2) continue;
    problem.add(Fact{.kind = Fact::Kind::kOnlyOne, .choices = members, .wanted = "module of the family " + family});
  }
}

Result<UnitId> Survey::add_target(const std::string& text, const solver::Rules& rules) {
  MUSTER_ASSIGN(const solver::Target* target, target_named(text, rules));
  return problem.add(solver::Unit{target->name, target_version(text), solver::Unit::Kind::kTarget});
}

void Survey::allow(const Waiver& waiver) {
  for (FactId id = 0; id < problem.facts.size(); ++id) {
    Fact& fact = problem.facts[id];
    if (fact.kind != Fact::Kind::kLoads || !satisfies(modules[*fact.subject], {waiver.holder})) continue;
    const auto allowed = static_cast<std::ptrdiff_t>(fact.choices.size());
    solver::allow_substitutes(problem, id);
    const auto others = std::ranges::remove_if(fact.choices.begin() + allowed, fact.choices.end(), [&](Choice choice) {
      return !satisfies(modules[choice.unit], {waiver.other});
    });
    fact.choices.erase(others.begin(), others.end());
  }
}

Waiver Survey::waiver_for(FactId edge, const solver::Members& members) const {
  const Fact& fact = problem.facts[edge];
  return {modules[*fact.subject].full_name(), modules[solver::supplier(fact, members)->unit].full_name()};
}

bool Survey::opens_a_folder(UnitId unit) const {
  const Result<Facts>& facts = reader_->facts_of(modules[unit]);
  return facts && !facts->module_paths.empty();
}

bool Survey::is_plain(FactId edge, const Choice& choice) const {
  const auto plain = plain_.find(edge);
  return !choice.substitute && plain != plain_.end() && plain->second == modules[choice.unit].full_name();
}

}  // namespace muster::modules
