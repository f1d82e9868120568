#include "modules/advice/findings.h"

#include <algorithm>

#include "base/text.h"
#include "modules/advice/notes.h"
#include "solver/wording.h"

namespace muster::modules {

Findings findings_for(const Survey& survey, const solver::Members& members) {
  Findings findings;
  const auto add = [&](std::vector<std::string>& sentences, solver::FactId id) {
    std::string sentence = printable(solver::complaint(survey.problem, id, members));
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
  };
  for (const solver::FactId id : solver::broken_facts(survey.problem, members)) {
    switch (survey.problem.facts[id].severity) {
      case solver::Severity::kError: add(findings.problems, id); break;
      case solver::Severity::kWarning: add(findings.warnings, id); break;
      case solver::Severity::kNote: add(findings.notes, id); break;
    }
  }
  for (const solver::FactId id : solver::waived_facts(survey.problem, members)) {
    add(findings.waived, id);
    const Waiver waiver = survey.waiver_for(id, members);
    if (std::ranges::count(findings.waivers, waiver) == 0) findings.waivers.push_back(waiver);
  }
  return findings;
}

Company company_of(const Session& session) {
  Company company{.surroundings = {.targets = note_of(session.state(), kTargetsNote)},
                  .waivers = note_of(session.state(), kWaiversNote)};
  for (const Loaded& loaded : session.modules()) {
    if (loaded.is_active()) company.modules.push_back(loaded.module);
  }
  return company;
}

Result<Survey> survey_of(const Company& company, Reader& reader, Finder& finder, const solver::Rules& rules) {
  Survey survey(company.modules, reader, finder);
  for (solver::UnitId unit = 0; unit < company.modules.size(); ++unit) {
    if (company.trusted.empty() || !company.trusted[unit]) survey.add_edges_of(unit, true);
  }
  survey.add_limits();
  for (const std::string& target : company.surroundings.targets) MUSTER_TRY(survey.add_target(target, rules));
  solver::add_rule_facts(survey.problem, rules);
  for (const Partition& partition : company.surroundings.partitions)
    solver::add_place(survey.problem, rules, "partition " + partition.name, partition.gpus);
  for (const std::string& waiver : company.waivers) survey.allow(Waiver::parse(waiver));
  return survey;
}

}  // namespace muster::modules
