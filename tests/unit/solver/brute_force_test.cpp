// The solver against a search of every subset, on small random trees.
#include <algorithm>
#include <bit>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "solver/best_set.h"
#include "solver/reasons.h"
#include "solver/ways_out.h"
#include "solver/wording.h"

namespace muster::solver {
namespace {

using Kind = Fact::Kind;
using Bits = unsigned;  // A set of units.
using Ids = std::vector<FactId>;

constexpr std::size_t kMostUnits = 11;

std::size_t below(std::size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit)); }

// One version of a name, all of them, or those from some version on; newest first.
Fact random_need(const Problem& problem, Kind kind, std::optional<UnitId> subject) {
  const UnitId oldest = below(problem.units.size());
  const std::size_t style = below(4);
  Fact fact{.kind = kind, .subject = subject, .name = problem.units[oldest].name, .pinned = style < 3};
  fact.wanted = fact.name;
  for (UnitId unit = problem.units.size(); unit-- > 0;) {
    const bool fits = unit == oldest || (style == 2 && unit > oldest) || style == 3;
    if (fits && problem.units[unit].name == fact.name) fact.choices.push_back({unit, fact.choices.size()});
  }
  return fact;
}

Fact random_edge(const Problem& problem) {
  const UnitId subject = below(problem.units.size());
  const UnitId other = below(problem.units.size());
  switch (below(12)) {
    case 0: return {.kind = Kind::kExcludes, .subject = subject, .choices = {{other}}};
    case 1: return {.kind = Kind::kOnlyOne, .choices = {{other}, {(other + 3) % problem.units.size()}}};
    case 2: return {.kind = below(2) == 0 ? Kind::kUnusable : Kind::kLoads, .subject = subject};
    case 3:
    case 4: return {.kind = Kind::kNeeds, .subject = subject, .choices = {{other}, {below(problem.units.size())}}};
    case 5: return {.kind = Kind::kUnusable, .subject = subject, .severity = Severity::kWarning};
    default: return random_need(problem, Kind::kLoads, subject);
  }
}

Problem random_tree() {
  Problem problem;
  for (char name = 'a'; problem.units.size() + 3 <= kMostUnits; ++name) {
    for (std::size_t version = 0, count = 1 + below(3); version < count; ++version)
      problem.add(Unit{.name = {name}, .version = std::to_string(version)});
  }
  for (std::size_t count = 1 + below(4); count > 0; --count)
    problem.add(random_need(problem, Kind::kRequest, std::nullopt));
  for (std::size_t count = below(16); count > 0; --count) problem.add(random_edge(problem));
  allow_one_version_each(problem);
  return problem;
}

bool has(Bits set, UnitId unit) { return (set >> unit & 1U) != 0; }

Bits bits_of(const std::vector<UnitId>& units) {
  Bits set = 0;
  for (const UnitId unit : units) set |= 1U << unit;
  return set;
}

// Written apart from holds(), so that the two check each other.
bool keeps(Bits set, const Fact& fact) {
  Bits choices = 0;
  for (const Choice& choice : fact.choices) choices |= 1U << choice.unit;
  if (fact.kind == Kind::kOnlyOne) return std::popcount(set & choices) < 2;
  if (fact.subject && !has(set, *fact.subject)) return true;
  return fact.kind == Kind::kExcludes ? (set & choices) == 0 : (set & choices) != 0;
}

std::vector<Bits> every_answer(const Problem& problem, const Ids& facts) {
  std::vector<Bits> answers;
  for (Bits set = 0; set < 1U << problem.units.size(); ++set) {
    if (std::ranges::all_of(facts, [&](FactId id) { return keeps(set, problem.facts[id]); })) answers.push_back(set);
  }
  return answers;
}

Ids without(Ids facts, const Ids& dropped) {
  std::erase_if(facts, [&](FactId id) { return std::ranges::count(dropped, id) > 0; });
  return facts;
}

bool solvable_without(const Problem& problem, const Ids& dropped) {
  return !every_answer(problem, without(problem.binding_facts(), dropped)).empty();
}

// Lower is better: first the keeps that are lost, then each request's rank.
std::vector<std::size_t> cost(const Problem& problem, Bits set) {
  std::vector<std::size_t> costs;
  costs.reserve(problem.keeps.size());
  for (const UnitId unit : problem.keeps) costs.push_back(has(set, unit) ? 0 : 1);
  for (const FactId id : problem.requests())
    costs.push_back(std::ranges::find_if(problem.facts[id].choices, [&](Choice c) { return has(set, c.unit); })->rank);
  return costs;
}

Problem unsolvable_tree() {
  Problem problem = random_tree();
  RC_PRE(!solvable_without(problem, {}));
  return problem;
}

RC_GTEST_PROP(Solver, FindsTheNewestAnswerWithNothingToSpareIfThereIsAny, ()) {
  for (int round = 0; round < 4; ++round) {
    Problem problem = random_tree();
    for (std::size_t count = below(3); count > 0; --count) problem.keeps.push_back(below(problem.units.size()));
    const std::vector<Bits> answers = every_answer(problem, problem.binding_facts());
    const std::optional<std::vector<UnitId>> found = best_set(problem);
    RC_ASSERT(found.has_value() == !answers.empty());
    if (!found) continue;
    const Bits set = bits_of(*found);
    RC_ASSERT(std::ranges::count(answers, set) == 1);
    for (const Bits other : answers) {
      RC_ASSERT(cost(problem, set) <= cost(problem, other));
      if (other != set && (other & set) == other) RC_ASSERT(cost(problem, set) < cost(problem, other));
    }
  }
}

RC_GTEST_PROP(Solver, ChecksASetAsTheSearchDoes, ()) {
  const Problem problem = random_tree();
  std::vector<UnitId> set;
  for (std::size_t count = below(8); count > 0; --count) set.push_back(below(problem.units.size()));
  for (const Fact& fact : problem.facts) RC_ASSERT(holds(fact, problem.members_of(set)) == keeps(bits_of(set), fact));
}

RC_GTEST_PROP(Solver, EachReasonIsAContradictionWithNoFactToSpare, ()) {
  const Problem problem = unsolvable_tree();
  const Diagnosis diagnosis = diagnose(problem);
  RC_ASSERT(!diagnosis.reasons.empty());
  for (const Reason& reason : diagnosis.reasons) {
    Ids facts = reason.requests;
    facts.insert(facts.end(), reason.facts.begin(), reason.facts.end());
    RC_ASSERT(every_answer(problem, facts).empty());
    for (const FactId id : facts) RC_ASSERT(!every_answer(problem, without(facts, {id})).empty());
    RC_ASSERT(!chains(problem, reason).empty());
    for (const Reason& other : diagnosis.reasons) {
      if (&other != &reason && other.requests == reason.requests)
        RC_ASSERT(without(reason.facts, other.facts) == reason.facts);
    }
  }
}

RC_GTEST_PROP(Solver, NamesEverySmallestClashAndEverySmallestRetreat, ()) {
  const Problem problem = unsolvable_tree();
  const Ids requests = problem.requests();
  std::set<Ids> clashes;
  std::set<Ids> retreats;
  for (Bits chosen = 1; chosen < 1U << requests.size(); ++chosen) {
    Ids group = requests;
    std::erase_if(group, [&](FactId id) { return !has(chosen, id); });
    const auto clash = [&](const Ids& some) { return !solvable_without(problem, without(requests, some)); };
    const auto retreat = [&](const Ids& some) { return solvable_without(problem, some); };
    const auto is_smallest = [&](const auto& test) {
      return test(group) && std::ranges::none_of(group, [&](FactId id) { return test(without(group, {id})); });
    };
    if (is_smallest(clash)) clashes.insert(group);
    if (is_smallest(retreat)) retreats.insert(group);
  }
  const Diagnosis diagnosis = diagnose(problem);
  std::set<Ids> named;
  for (const Reason& reason : diagnosis.reasons) named.insert(reason.requests);
  RC_ASSERT(named == clashes);
  RC_ASSERT(std::set<Ids>(diagnosis.requests_to_drop.begin(), diagnosis.requests_to_drop.end()) == retreats);
}

RC_GTEST_PROP(Solver, OffersEverySwapAndEachBreaksOneEdge, ()) {
  const Problem problem = unsolvable_tree();
  const WaysOut ways = find_ways_out(problem, diagnose(problem));
  for (const FactId id : problem.binding_facts()) {
    const Fact& edge = problem.facts[id];
    if (edge.kind != Kind::kLoads) continue;
    Bits same_name = 0;
    for (UnitId unit = 0; unit < problem.units.size(); ++unit)
      same_name |= problem.units[unit].name == edge.name ? 1U << unit : 0U;
    std::vector<Bits> answers = every_answer(problem, without(problem.binding_facts(), {id}));
    std::erase_if(answers, [&](Bits set) { return (set & same_name) == 0; });
    const auto keeps_the_ground = [&](Bits set) {
      return std::ranges::all_of(problem.facts, [&](const Fact& fact) {
        if (fact.kind != Kind::kLoads || edge.choices.empty() || fact.subject != edge.choices.front().unit) return true;
        Fact inherited = fact;
        inherited.subject = edge.subject;
        return &fact == &edge || keeps(set, inherited);
      });
    };
    const auto swap = std::ranges::find(ways.swaps, id, &Substitution::fact);
    RC_ASSERT((swap != ways.swaps.end()) == std::ranges::any_of(answers, keeps_the_ground));
    if (swap != ways.swaps.end()) RC_ASSERT(std::ranges::count(answers, bits_of(swap->set)) == 1);
  }
}

RC_GTEST_PROP(Solver, TheInstallsAreEnoughAndEachIsNeeded, ()) {
  const Problem problem = unsolvable_tree();
  Ids met;
  for (const Install& install : find_ways_out(problem, diagnose(problem)).installs) met.push_back(install.fact);
  RC_PRE(!met.empty());
  for (const FactId id : met) RC_ASSERT(!solvable_without(problem, without(met, {id})));

  // Each new module takes the place of its name.
  const auto leaves_room = [&](Bits set) {
    for (UnitId unit = 0; unit < problem.units.size(); ++unit) {
      const auto wants_its_place = [&](FactId id) {
        return !problem.facts[id].choices.empty() && problem.facts[id].name == problem.units[unit].name;
      };
      if (has(set, unit) && std::ranges::any_of(met, wants_its_place)) return false;
    }
    return true;
  };
  RC_ASSERT(std::ranges::any_of(every_answer(problem, without(problem.binding_facts(), met)), leaves_room));
}

TEST(Solver, OfEquallyNewChoicesTakesTheOneThatBringsLess) {
  Problem problem{.units = {{"app", "1-heavy"}, {"app", "1-light"}, {"base", "1"}, {"extra", "1"}}};
  problem.add(Fact{.kind = Kind::kRequest, .choices = {{0}, {1}}});
  problem.add(Fact{.kind = Kind::kLoads, .subject = 0, .choices = {{2}}});
  problem.add(Fact{.kind = Kind::kLoads, .subject = 0, .choices = {{3}}});
  problem.add(Fact{.kind = Kind::kLoads, .subject = 1, .choices = {{2}}});
  EXPECT_THAT(*best_set(problem), testing::ElementsAre(2, 1));
  problem.facts[0].choices[1].rank = 1;
  EXPECT_THAT(*best_set(problem), testing::ElementsAre(2, 3, 0));
}

}  // namespace
}  // namespace muster::solver
