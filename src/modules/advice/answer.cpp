#include "modules/advice/answer.h"

#include <algorithm>
#include <ranges>

#include "modules/advice/notes.h"
#include "solver/best_set.h"
#include "solver/wording.h"

namespace muster::modules {

using solver::Fact;
using solver::FactId;
using solver::UnitId;

namespace {

// How each unit comes to be in the set.
struct Origins {
  solver::Members wanted;  // By a request, or kept.
  solver::Members named;
  std::vector<std::string> pulled_by;
  bool is_plain = true;
};

Origins origins_of(const Session& session, const Survey& survey, const solver::Members& members) {
  const solver::Problem& problem = survey.problem;
  Origins origins{.wanted = solver::Members(members.size()),
                  .named = solver::Members(members.size()),
                  .pulled_by = std::vector<std::string>(members.size())};
  for (const UnitId unit : problem.keeps) origins.wanted[unit] = members[unit];
  for (const FactId id : problem.binding_facts()) {
    const Fact& fact = problem.facts[id];
    if (!fact.asks() || (fact.subject && !members[*fact.subject])) continue;
    const solver::Choice& choice = *solver::supplier(fact, members);
    if (!fact.subject) origins.wanted[choice.unit] = true;
    if (fact.kind != Fact::Kind::kLoads) {
      origins.named[choice.unit] = true;
      continue;
    }
    const Module& holder = survey.modules[*fact.subject];
    if (origins.pulled_by[choice.unit].empty()) origins.pulled_by[choice.unit] = holder.full_name();
    if (survey.is_plain(id, choice)) continue;
    origins.named[choice.unit] = true;
    // depends_on() takes what it finds loaded, where load() would replace it.
    const bool stays = is_loaded_from_its_file(session, holder) && !choice.substitute;
    if (!stays && (choice.substitute || !survey.is_counted_edge(id))) origins.is_plain = false;
  }
  return origins;
}

// When MODULEPATH changes, a plain load looks for each module again by the name that it was loaded by.
bool may_move_with_module_path(const Session& session, const Survey& survey) {
  return std::ranges::any_of(session.modules(), [&](const Loaded& loaded) {
    const auto is_elsewhere = [&](const Module& other) {
      return other.name == loaded.module.name && other.root != loaded.module.root;
    };
    return !loaded.is_active() ||
           (loaded.asked != loaded.module.full_name() && std::ranges::any_of(survey.modules, is_elsewhere));
  });
}

// Newest first, so that each file still finds what those before it have set.
Result<> unload_all(const std::vector<Loaded>& modules, Session& session) {
  for (const Loaded& loaded : modules | std::views::reverse)
    MUSTER_TRY(session.unload({loaded.module.full_name()}, loaded.is_sticky()));
  return {};
}

}  // namespace

Answer answer_from(const Session& session, const Posed& posed, const std::vector<UnitId>& set) {
  const Survey& survey = posed.survey;
  const solver::Problem& problem = survey.problem;
  const solver::Members members = problem.members_of(set);
  const Origins origins = origins_of(session, survey, members);
  std::vector<UnitId> requested;
  requested.reserve(posed.asked.size());
  for (const FactId id : posed.asked) requested.push_back(solver::supplier(problem.facts[id], members)->unit);
  const std::vector<UnitId> needed = solver::with_their_needs(problem, members, requested);

  Answer answer{.modules = solver::labels_of(problem, needed),
                .is_plain = origins.is_plain,
                .findings = findings_for(survey, members)};
  for (const UnitId unit : set) {
    const std::string label = problem.units[unit].label();
    if (problem.units[unit].kind == solver::Unit::Kind::kTarget) answer.targets.push_back(label);
    if (!problem.units[unit].is_module()) continue;
    const Module& module = survey.modules[unit];
    const bool is_named = origins.named[unit] || origins.wanted[unit];
    answer.steps.push_back({module, is_named ? "" : origins.pulled_by[unit]});
    const bool is_there = is_loaded_from_its_file(session, module);
    if (is_named && (!is_there || std::ranges::count(needed, unit) > 0)) answer.named.push_back(label);
    if (is_named && !origins.wanted[unit]) answer.chosen.push_back(label);
    if (survey.opens_a_folder(unit) && may_move_with_module_path(session, survey)) answer.is_plain = false;
  }
  for (const Loaded& loaded : session.modules()) {
    if (loaded.is_active() && !members[*survey.unit_of(loaded.module)]) answer.leaving.push_back(loaded);
  }
  return answer;
}

Result<> apply(const Answer& answer, Session& session) {
  MUSTER_TRY(unload_all(answer.leaving, session));
  // Unloading may take with it a dependency of what stays, which no load line would bring back.
  if (answer.is_plain && answer.leaving.empty()) {
    for (const LoadStep& step : answer.steps) {
      if (step.pulled_by.empty() && !is_loaded_from_its_file(session, step.module))
        MUSTER_TRY(session.load({step.module.full_name()}));
    }
  }
  MUSTER_TRY(load_exactly(session, answer.steps));

  std::vector<std::string> waivers;
  waivers.reserve(answer.findings.waivers.size());
  for (const Waiver& waiver : answer.findings.waivers) waivers.push_back(waiver.text());
  set_note(session.state(), kWaiversNote, std::move(waivers));
  set_note(session.state(), kTargetsNote, answer.targets);
  set_note(session.state(), kChosenNote, answer.chosen);
  return {};
}

}  // namespace muster::modules
