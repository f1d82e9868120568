#pragma once

#include <string>
#include <vector>

#include "modules/advice/question.h"

namespace muster::modules {

// Why a question has no answer, and what would give it one, as sentences.
struct Refusal {
  struct Reason {
    std::string headline;
    std::vector<std::string> requests;
    std::vector<std::string> chains;
    std::vector<std::string> sources;  // Of the rules that it rests on.
  };
  struct Swap {
    Waiver waiver;
    std::string name;      // "CUDA"
    std::string replaced;  // What the modulefile asks for.
    std::string option;    // The value for --swap.
    std::vector<std::string> modules;
    std::vector<std::string> notes;
  };

  std::vector<Reason> reasons;
  bool complete = true;
  std::vector<std::vector<std::string>> drops;  // Leaving out all of one list is enough.
  std::vector<std::string> other_versions;
  std::vector<std::string> installs;  // All together.
  std::vector<Swap> swaps;
};

[[nodiscard]] Refusal refusal_for(const Session& session, const Posed& posed, const solver::Rules& rules);

}  // namespace muster::modules
