#pragma once

#include <optional>
#include <vector>

#include "solver/problem.h"

namespace muster::solver {

// A set that keeps every binding fact, with each unit after those it needs; none if there is no such set.
// In falling order of weight, it holds the problem's keeps, gives each request in turn its best rank, does so for each
// need that is still open, and takes the choice that brings in least. Nothing in it can be left out.
[[nodiscard]] std::optional<std::vector<UnitId>> best_set(const Problem& problem);

// `roots` and whatever in `members` they need, with each unit after those it needs.
[[nodiscard]] std::vector<UnitId> with_their_needs(const Problem& problem, const Members& members,
                                                   const std::vector<UnitId>& roots);

}  // namespace muster::solver
