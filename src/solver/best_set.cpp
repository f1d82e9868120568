#include "solver/best_set.h"

#include <algorithm>
#include <array>
#include <deque>

#include "solver/sat.h"

namespace muster::solver {
namespace {

using Needs = std::vector<std::vector<FactId>>;

// Builds the set need by need. The SAT solver only says which choices can still be completed.
class Chooser {
 public:
  explicit Chooser(const Problem& problem) : problem_(problem), needs_(problem.needs_by_unit()), sat_(problem) {
    for (const FactId fact : problem.binding_facts()) sat_.require({sat_.switch_of(fact)});
  }

  std::optional<std::vector<UnitId>> choose() {
    if (!sat_.possible({})) return std::nullopt;
    for (const UnitId unit : problem_.keeps) {
      if (insist_on_one_of({{.unit = unit}})) kept_.push_back(unit);
    }
    for (const FactId request : problem_.requests()) settle_rank(problem_.facts[request]);
    build();
    while (rule_out_a_needless_decision()) build();

    std::vector<UnitId> roots = kept_;
    for (const Fact& request : requests_) roots.push_back(supplier(request, members_)->unit);
    roots.insert(roots.end(), decisions_.begin(), decisions_.end());
    return with_their_needs(problem_, members_, roots);
  }

 private:
  bool insist_on_one_of(const std::vector<Choice>& choices) {
    const Literal on = sat_.new_variable();
    std::vector<Literal> clause{-on};
    for (const Choice& choice : choices) clause.push_back(Encoding::member(choice.unit));
    sat_.require(clause);
    const bool possible = sat_.possible(std::array{on});
    sat_.require({possible ? on : -on});
    return possible;
  }

  // Narrows a request to the best rank that the earlier ones leave it.
  void settle_rank(const Fact& request) {
    Fact narrowed{.kind = Fact::Kind::kRequest};
    for (auto next = request.choices.begin(); next != request.choices.end();) {
      const auto last = std::ranges::upper_bound(request.choices, next->rank, {}, &Choice::rank);
      narrowed.choices.assign(next, last);
      if (insist_on_one_of(narrowed.choices)) break;
      next = last;
    }
    requests_.push_back(std::move(narrowed));
  }

  void build() {
    members_.assign(problem_.units.size(), false);
    decisions_.clear();
    for (const Fact& request : requests_) open_.push_back(&request);
    for (const UnitId unit : kept_) take(unit);
    for (const Fact& request : requests_) {
      if (request.choices.size() == 1) take(request.choices.front().unit);
    }
    for (; !open_.empty(); open_.pop_front()) {
      if (supplier(*open_.front(), members_) == nullptr) decide(*open_.front());
    }
  }

  // Takes at once whatever leaves no choice, since it may meet the needs that do.
  void take(UnitId unit) {
    if (members_[unit]) return;
    members_[unit] = true;
    for (const FactId id : needs_[unit]) {
      const Fact& need = problem_.facts[id];
      if (need.choices.size() == 1) {
        take(need.choices.front().unit);
      } else {
        open_.push_back(&need);
      }
    }
  }

  void decide(const Fact& need) {
    std::vector<Literal> assumed;
    assumed.reserve(decisions_.size() + 1);
    for (const UnitId unit : decisions_) assumed.push_back(Encoding::member(unit));
    const Choice* best = nullptr;
    std::size_t least = 0;
    for (const Choice& choice : need.choices) {
      if (best != nullptr && choice.rank > best->rank) break;
      assumed.push_back(Encoding::member(choice.unit));
      const bool possible = sat_.possible(assumed);
      assumed.pop_back();
      if (!possible) continue;
      Members trial = members_;
      if (const std::size_t size = grow(trial, choice.unit); best == nullptr || size < least) {
        best = &choice;
        least = size;
      }
    }
    // The decisions so far can be completed, and any completion holds one of the choices.
    decisions_.push_back(best->unit);
    take(best->unit);
  }

  // How many units this one adds, if each of its open needs gets its first choice.
  std::size_t grow(Members& members, UnitId unit) const {
    members[unit] = true;
    std::size_t added = 1;
    for (const FactId id : needs_[unit]) {
      const Fact& need = problem_.facts[id];
      if (!need.choices.empty() && supplier(need, members) == nullptr) added += grow(members, need.choices[0].unit);
    }
    return added;
  }

  // A later decision may meet the need that an earlier one was made for.
  bool rule_out_a_needless_decision() {
    std::vector<Literal> absent;
    for (UnitId unit = 0; unit < members_.size(); ++unit) {
      if (!members_[unit]) absent.push_back(-Encoding::member(unit));
    }
    for (const UnitId unit : decisions_) {
      absent.push_back(-Encoding::member(unit));
      if (sat_.possible(absent)) {
        for (const Literal literal : absent) sat_.require({literal});
        return true;
      }
      absent.pop_back();
    }
    return false;
  }

  const Problem& problem_;
  Needs needs_;
  Encoding sat_;
  std::vector<UnitId> kept_;
  std::vector<Fact> requests_;  // Narrowed to one rank.
  Members members_;
  std::vector<UnitId> decisions_;
  std::deque<const Fact*> open_;
};

struct LoadOrder {
  const Problem& problem;
  const Members& members;
  Needs needs = problem.needs_by_unit();
  Members seen = Members(members.size());
  std::vector<UnitId> order{};

  void visit(UnitId unit) {
    if (seen[unit]) return;
    seen[unit] = true;
    for (const UnitId needed : suppliers(unit, Fact::Kind::kNeeds)) visit(needed);
    const std::vector<UnitId> loaded = suppliers(unit, Fact::Kind::kLoads);
    // A module may open a folder and then load from it.
    for (const UnitId other : loaded) {
      if (std::ranges::count(suppliers(other, Fact::Kind::kNeeds), unit) == 0) visit(other);
    }
    order.push_back(unit);
    for (const UnitId other : loaded) visit(other);
  }

  std::vector<UnitId> suppliers(UnitId unit, Fact::Kind kind) const {
    std::vector<UnitId> found;
    for (const FactId id : needs[unit]) {
      const Choice* choice = supplier(problem.facts[id], members);
      if (problem.facts[id].kind == kind && choice != nullptr) found.push_back(choice->unit);
    }
    return found;
  }
};

}  // namespace

std::optional<std::vector<UnitId>> best_set(const Problem& problem) { return Chooser(problem).choose(); }

std::vector<UnitId> with_their_needs(const Problem& problem, const Members& members, const std::vector<UnitId>& roots) {
  LoadOrder walk{.problem = problem, .members = members};
  for (const UnitId root : roots) walk.visit(root);
  return std::move(walk.order);
}

}  // namespace muster::solver
