#include "solver/sat.h"

#include <cadical.hpp>

namespace muster::solver {

Sat::Sat(std::size_t variables)
    : solver_(std::make_unique<CaDiCaL::Solver>()), variables_(static_cast<Literal>(variables)) {
  solver_->set("quiet", 1);
  solver_->set("phase", 0);  // Most modules are in no answer.
  solver_->reserve(variables_);
}

Sat::~Sat() = default;

void Sat::require(const std::vector<Literal>& clause) {
  for (const Literal literal : clause) solver_->add(literal);
  solver_->add(0);
}

bool Sat::possible(std::span<const Literal> assumptions) {
  constexpr int kSatisfiable = 10;
  for (const Literal literal : assumptions) solver_->assume(literal);
  return solver_->solve() == kSatisfiable;
}

bool Sat::blames(Literal assumption) { return solver_->failed(assumption); }

Encoding::Encoding(const Problem& problem)
    : Sat(problem.units.size() + problem.facts.size()), units_(problem.units.size()) {
  for (const FactId id : problem.binding_facts()) encode(problem.facts[id], switch_of(id));
}

bool Encoding::consistent(std::span<const FactId> facts) {
  std::vector<Literal> switches;
  switches.reserve(facts.size());
  for (const FactId fact : facts) switches.push_back(switch_of(fact));
  return possible(switches);
}

void Encoding::encode(const Fact& fact, Literal on) {
  if (fact.kind == Fact::Kind::kOnlyOne) {
    encode_only_one(fact, on);
  } else if (fact.kind == Fact::Kind::kExcludes) {
    for (const Choice& choice : fact.choices) require({-on, -member(*fact.subject), -member(choice.unit)});
  } else {
    std::vector<Literal> clause{-on};
    if (fact.subject) clause.push_back(-member(*fact.subject));
    for (const Choice& choice : fact.choices) clause.push_back(member(choice.unit));
    require(clause);
  }
}

// A chain of "one is taken by here" variables needs a few clauses for each choice, where pairs would need one for each
// pair.
void Encoding::encode_only_one(const Fact& fact, Literal on) {
  Literal taken_before = 0;
  for (const Choice& choice : fact.choices) {
    const Literal taken = new_variable();
    require({-member(choice.unit), taken});
    if (taken_before != 0) {
      require({-taken_before, taken});
      require({-on, -taken_before, -member(choice.unit)});
    }
    taken_before = taken;
  }
}

}  // namespace muster::solver
