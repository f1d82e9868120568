#pragma once

#include <vector>

#include "solver/problem.h"
#include "solver/reasons.h"

namespace muster::solver {

// Everything fits once another module of the same name stands in for what one fact asks for.
struct Substitution {
  FactId fact{};
  UnitId substitute{};
  std::vector<UnitId> set;
};

// A need that no module there is can meet.
struct Install {
  FactId fact{};
  std::vector<UnitId> built_for;  // What the rest of the set has, where the present modules want something else.
};

struct WaysOut {
  std::vector<Substitution> other_versions;  // Each changes one request.
  std::vector<Substitution> swaps;           // Each breaks one edge of a modulefile and replaces one module.
  std::vector<Install> installs;             // All of them together let everything fit.
};

[[nodiscard]] WaysOut find_ways_out(const Problem& problem, const Diagnosis& diagnosis);

}  // namespace muster::solver
