#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solver/problem.h"
#include "solver/reasons.h"
#include "solver/ways_out.h"

// Facts as sentences.
namespace muster::solver {

// "a, b and c"
[[nodiscard]] std::string listed(std::span<const std::string> words, std::string_view last = "and");

[[nodiscard]] std::vector<std::string> labels_of(const Problem& problem, std::span<const UnitId> units);
[[nodiscard]] std::vector<std::string> wanted_by(const Problem& problem, std::span<const FactId> requests);

// "A and B cannot go together"
[[nodiscard]] std::string headline(const Problem& problem, const Reason& reason);

// One line for each chain: "NCCL can only be NCCL/2.4.8, which loads gcccuda/2019a, which loads CUDA/10.1".
[[nodiscard]] std::vector<std::string> chains(const Problem& problem, const Reason& reason);

// How a set breaks or waives a fact: "gcccuda/2019a loads CUDA/10.1, but CUDA/10.0 is there instead".
[[nodiscard]] std::string complaint(const Problem& problem, FactId id, const Members& members);

// "NCCL built for CUDA/10.0.130"; one line for each name.
[[nodiscard]] std::vector<std::string> shopping_list(const Problem& problem, const Diagnosis& diagnosis,
                                                     std::span<const Install> installs);

}  // namespace muster::solver
