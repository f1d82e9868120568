#pragma once

#include <vector>

#include "solver/problem.h"

namespace muster::solver {

// Facts that no set keeps all together, although it can keep all but any one of them.
struct Reason {
  std::vector<FactId> requests;
  std::vector<FactId> facts;  // The others, those nearest to the requests first.
};

struct Diagnosis {
  // At least one for each smallest group of requests that clash. Those of one group share no other fact.
  std::vector<Reason> reasons;
  // Each is a smallest group of requests without which the rest can be met.
  std::vector<std::vector<FactId>> requests_to_drop;
  bool complete = true;  // False if there were too many groups to look at.
};

// Why best_set() finds nothing.
[[nodiscard]] Diagnosis diagnose(const Problem& problem);

}  // namespace muster::solver
