#include "solver/ways_out.h"

#include <algorithm>

#include "solver/best_set.h"
#include "solver/sat.h"

namespace muster::solver {
namespace {

bool is_in(const Reason& reason, FactId fact) {
  return std::ranges::count(reason.requests, fact) + std::ranges::count(reason.facts, fact) > 0;
}

// A swap replaces one module and not a toolchain: what that module loads must be able to stay.
bool leaves_the_ground(const Problem& changed, FactId id) {
  const Fact& edge = changed.facts[id];
  if (edge.kind != Fact::Kind::kLoads || edge.choices.front().substitute) return true;
  Problem strict = changed;
  for (Fact fact : changed.facts) {
    if (fact.kind != Fact::Kind::kLoads || fact.subject != edge.choices.front().unit) continue;
    fact.subject = edge.subject;
    strict.add(std::move(fact));
  }
  return Encoding(strict).consistent(strict.binding_facts());
}

// One change can end every contradiction only if its fact is in each.
std::vector<Substitution> substitutions(const Problem& problem, const Diagnosis& diagnosis, Fact::Kind kind) {
  std::vector<Substitution> found;
  for (const FactId id : problem.binding_facts()) {
    if (problem.facts[id].kind != kind) continue;
    if (!std::ranges::all_of(diagnosis.reasons, [&](const Reason& reason) { return is_in(reason, id); })) continue;
    Problem changed = problem;
    if (!allow_substitutes(changed, id) || !leaves_the_ground(changed, id)) continue;
    std::optional<std::vector<UnitId>> set = best_set(changed);
    if (!set) continue;
    const UnitId substitute = supplier(changed.facts[id], changed.members_of(*set))->unit;
    found.push_back({.fact = id, .substitute = substitute, .set = std::move(*set)});
  }
  return found;
}

// A new module helps where the user asks for one, or where a need names one that is not there.
bool may_be_installed(const Problem& problem, const Fact& fact) {
  if (!fact.asks()) return false;
  if (fact.choices.empty()) return true;
  const bool is_the_users = !fact.subject || !problem.units[*fact.subject].is_module();
  return is_the_users && problem.units[fact.choices.front().unit].is_module();
}

// The needs that may be met by installing, those that it makes least sense to blame first.
std::vector<FactId> install_suspects(const Problem& problem, const Diagnosis& diagnosis) {
  std::vector<std::string> contested;
  for (const Reason& reason : diagnosis.reasons) {
    for (const FactId id : reason.facts) {
      if (problem.facts[id].kind == Fact::Kind::kOnlyOne) contested.push_back(problem.facts[id].name);
    }
  }
  std::vector<FactId> suspects = problem.binding_facts();
  std::erase_if(suspects, [&](FactId id) { return !may_be_installed(problem, problem.facts[id]); });
  std::ranges::stable_sort(suspects, {}, [&](FactId id) {
    const Fact& fact = problem.facts[id];
    if (fact.choices.empty()) return 3;
    if (!fact.pinned) return 2;
    // No new build of the very module that the others disagree with would suit them.
    return std::ranges::count(contested, fact.name) > 0 ? 0 : 1;
  });
  return suspects;
}

// The units of `set` of which the need's choices want other versions. Those at the bottom say enough about the plain
// libraries above them; a unit that joins several others, as a toolchain does, is named too.
std::vector<UnitId> foundations(const Problem& problem, const Fact& need, const std::vector<UnitId>& set) {
  const Members members = problem.members_of(set);
  std::vector<UnitId> present;
  present.reserve(need.choices.size());
  for (const Choice& choice : need.choices) present.push_back(choice.unit);
  const std::vector<UnitId> wanted = with_their_needs(problem, Members(members.size(), true), present);

  Members contested(members.size());
  std::vector<UnitId> found;
  std::optional<UnitId> toolchain;
  std::ptrdiff_t most_beneath = 1;
  for (const UnitId unit : set) {
    const std::string& name = problem.units[unit].name;
    const auto is_its_rival = [&](UnitId other) { return other != unit && problem.units[other].name == name; };
    if (name == need.name || std::ranges::none_of(wanted, is_its_rival)) continue;
    const auto beneath = std::ranges::count_if(with_their_needs(problem, members, {unit}),
                                               [&](UnitId other) -> bool { return contested[other]; });
    contested[unit] = true;
    if (beneath == 0) found.push_back(unit);
    if (beneath > most_beneath) toolchain = unit;
    most_beneath = std::max(most_beneath, beneath);
  }
  if (toolchain) found.push_back(*toolchain);
  return found;
}

// A new module would have the name and the family of those that it is to replace, and the set has room for only one.
bool has_no_room(const Problem& problem, const Fact& need, const Members& members) {
  return !need.choices.empty() && std::ranges::any_of(problem.facts, [&](const Fact& limit) {
    const auto is_limited = [&](const Choice& choice) {
      return std::ranges::count(limit.choices, choice.unit, &Choice::unit) > 0;
    };
    return limit.kind == Fact::Kind::kOnlyOne && std::ranges::all_of(need.choices, is_limited) &&
           supplier(limit, members) != nullptr;
  });
}

std::vector<Install> installs(const Problem& problem, const Diagnosis& diagnosis) {
  const std::vector<FactId> suspects = install_suspects(problem, diagnosis);
  std::vector<FactId> kept = problem.binding_facts();
  std::erase_if(kept, [&](FactId id) { return may_be_installed(problem, problem.facts[id]); });
  Encoding sat(problem);
  if (!sat.consistent(kept)) return {};

  Problem rest = problem;
  std::vector<Install> found;
  for (const FactId id : suspects) {
    kept.push_back(id);
    if (sat.consistent(kept)) continue;
    kept.pop_back();
    found.push_back({.fact = id});
    rest.facts[id] = Fact{.kind = Fact::Kind::kOnlyOne};  // Says nothing.
  }
  rest.keeps.clear();
  const std::vector<UnitId> set = *best_set(rest);
  for (Install& install : found) {
    const Fact& need = problem.facts[install.fact];
    if (has_no_room(problem, need, problem.members_of(set))) return {};
    install.built_for = foundations(problem, need, set);
  }
  return found;
}

}  // namespace

WaysOut find_ways_out(const Problem& problem, const Diagnosis& diagnosis) {
  return {.other_versions = substitutions(problem, diagnosis, Fact::Kind::kRequest),
          .swaps = substitutions(problem, diagnosis, Fact::Kind::kLoads),
          .installs = installs(problem, diagnosis)};
}

}  // namespace muster::solver
