#pragma once

#include <span>
#include <string>
#include <vector>

#include "modules/advice/surroundings.h"
#include "modules/advice/survey.h"

namespace muster::modules {

// What there is to say about a set, as sentences.
struct Findings {
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
  std::vector<std::string> waived;
  std::vector<Waiver> waivers;  // Those in use.
};

[[nodiscard]] Findings findings_for(const Survey& survey, const solver::Members& members);

// Modules that are, or are to be, loaded together.
struct Company {
  std::vector<Module> modules;
  Surroundings surroundings{};
  std::vector<std::string> waivers{};
  std::vector<bool> trusted{};  // For each module, whether its edges are known to hold; empty if none is.
};

// The active modules, with the session's targets and waivers.
[[nodiscard]] Company company_of(const Session& session);

[[nodiscard]] Result<Survey> survey_of(const Company& company, Reader& reader, Finder& finder,
                                       const solver::Rules& rules);

// For a survey_of() result: every unit is in the set.
[[nodiscard]] inline solver::Members everything_in(const Survey& survey) {
  solver::Members members(survey.problem.units.size(), true);
  return members;
}

}  // namespace muster::modules
