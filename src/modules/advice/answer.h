#pragma once

#include <string>
#include <vector>

#include "modules/advice/exact_load.h"
#include "modules/advice/findings.h"
#include "modules/advice/question.h"

namespace muster::modules {

// A consistent set, and how to get there from what is loaded.
struct Answer {
  std::vector<std::string> modules;  // What the requests come to, in load order.
  std::vector<LoadStep> steps;       // The same, with the loaded modules that stay.
  std::vector<std::string> named;    // Those that a load line has to name.
  std::vector<std::string> chosen;   // Those among them that the user has not asked for.
  std::vector<std::string> targets;
  std::vector<Loaded> leaving;
  bool is_plain = true;  // Whether the modulefiles, left to themselves, load the rest.
  Findings findings;
};

[[nodiscard]] Answer answer_from(const Session& session, const Posed& posed, const std::vector<solver::UnitId>& set);

[[nodiscard]] Result<> apply(const Answer& answer, Session& session);

}  // namespace muster::modules
