#include "solver/problem.h"

#include <algorithm>
#include <map>

#include "solver/pattern.h"

namespace muster::solver {
namespace {

template <class Test>
std::vector<FactId> facts_where(const Problem& problem, const Test& test) {
  std::vector<FactId> found;
  for (FactId id = 0; id < problem.facts.size(); ++id) {
    if (test(problem.facts[id])) found.push_back(id);
  }
  return found;
}

}  // namespace

UnitId Problem::add(Unit unit) {
  units.push_back(std::move(unit));
  return units.size() - 1;
}

FactId Problem::add(Fact fact) {
  facts.push_back(std::move(fact));
  return facts.size() - 1;
}

std::vector<FactId> Problem::requests() const {
  return facts_where(*this, [](const Fact& fact) { return fact.kind == Fact::Kind::kRequest; });
}

std::vector<FactId> Problem::binding_facts() const {
  return facts_where(*this, [](const Fact& fact) { return fact.binds(); });
}

std::vector<std::vector<FactId>> Problem::needs_by_unit() const {
  std::vector<std::vector<FactId>> needs(units.size());
  for (const FactId id : binding_facts()) {
    if (facts[id].subject && facts[id].asks()) needs[*facts[id].subject].push_back(id);
  }
  return needs;
}

Members Problem::members_of(const std::vector<UnitId>& set) const {
  Members members(units.size());
  for (const UnitId unit : set) members[unit] = true;
  return members;
}

void allow_one_version_each(Problem& problem) {
  std::map<std::string, std::vector<Choice>> versions;
  for (UnitId id = 0; id < problem.units.size(); ++id) {
    if (problem.units[id].is_module()) versions[problem.units[id].name].push_back({.unit = id});
  }
  for (auto& [name, choices] : versions) {
    if (choices.size() < 2) continue;
    problem.add(Fact{
        .kind = Fact::Kind::kOnlyOne, .choices = std::move(choices), .wanted = "version of " + name, .name = name});
  }
}

bool allow_substitutes(Problem& problem, FactId id) {
  Fact& fact = problem.facts[id];
  std::vector<UnitId> others;
  for (UnitId unit = 0; unit < problem.units.size(); ++unit) {
    const bool has_the_name = problem.units[unit].is_module() && problem.units[unit].name == fact.name;
    if (has_the_name && std::ranges::count(fact.choices, unit, &Choice::unit) == 0) others.push_back(unit);
  }
  const std::size_t first_rank = fact.choices.empty() ? 0 : fact.choices.back().rank + 1;
  for (const UnitId unit : others) {
    const auto newer = std::ranges::count_if(others, [&](UnitId other) {
      return std::is_lt(compare_to_bound(problem.units[unit].version, problem.units[other].version));
    });
    fact.choices.push_back({.unit = unit, .rank = first_rank + newer, .substitute = true});
  }
  std::ranges::stable_sort(fact.choices, {}, &Choice::rank);
  return !others.empty();
}

bool holds(const Fact& fact, const Members& members) {
  if (fact.subject && !members[*fact.subject]) return true;
  const auto present = std::ranges::count_if(fact.choices, [&](const Choice& choice) { return members[choice.unit]; });
  if (fact.asks()) return present > 0;
  if (fact.kind == Fact::Kind::kUnusable) return false;
  return present <= (fact.kind == Fact::Kind::kOnlyOne ? 1 : 0);
}

const Choice* supplier(const Fact& fact, const Members& members) {
  const auto found = std::ranges::find_if(fact.choices, [&](const Choice& choice) { return members[choice.unit]; });
  return found == fact.choices.end() ? nullptr : &*found;
}

std::vector<FactId> broken_facts(const Problem& problem, const Members& members) {
  return facts_where(problem, [&](const Fact& fact) { return !holds(fact, members); });
}

std::vector<FactId> waived_facts(const Problem& problem, const Members& members) {
  return facts_where(problem, [&](const Fact& fact) {
    const Choice* choice = fact.subject && members[*fact.subject] ? supplier(fact, members) : nullptr;
    return choice != nullptr && choice->substitute;
  });
}

}  // namespace muster::solver
