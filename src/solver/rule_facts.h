#pragma once

#include <span>
#include <string>

#include "solver/problem.h"
#include "solver/rules.h"

namespace muster::solver {

// Adds what the rules say about the problem's units, whose own edges must be there already.
void add_rule_facts(Problem& problem, const Rules& rules);

// An NVIDIA GPU; what is not known is empty.
struct Gpu {
  std::string host;
  std::string driver;
  std::string capability;
};

// Adds the request that the set runs on each of these GPUs. `place` is such as "partition gpu".
void add_place(Problem& problem, const Rules& rules, const std::string& place, std::span<const Gpu> gpus);

}  // namespace muster::solver
