#include "modules/advice/refusal.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/advice/answer.h"
#include "solver/wording.h"

namespace muster::modules {
namespace {

Refusal::Reason reason_in_words(const solver::Problem& problem, const solver::Reason& reason) {
  Refusal::Reason words{.headline = solver::headline(problem, reason),
                        .requests = solver::wanted_by(problem, reason.requests),
                        .chains = solver::chains(problem, reason)};
  for (const solver::FactId id : reason.facts) {
    const std::string& source = problem.facts[id].source;
    if (!source.empty() && std::ranges::count(words.sources, source) == 0) words.sources.push_back(source);
  }
  return words;
}

Refusal::Swap swap_in_words(const Session& session, Posed posed, const solver::Substitution& way,
                            const solver::Rules& rules) {
  solver::Problem& problem = posed.survey.problem;
  solver::allow_substitutes(problem, way.fact);
  const solver::Fact& edge = problem.facts[way.fact];
  Refusal::Swap swap{.waiver = posed.survey.waiver_for(way.fact, problem.members_of(way.set)),
                     .name = edge.name,
                     .replaced = edge.wanted,
                     .option = edge.name,
                     .modules = answer_from(session, posed, way.set).modules};
  for (const solver::SwapNote& known : rules.swap_notes) {
    const auto is_beneath = [&](const std::string& module) { return rules.matches(known.beneath, module); };
    if (rules.version_as(known.name, swap.waiver.other) && std::ranges::any_of(swap.modules, is_beneath))
      swap.notes.push_back(known.note);
  }
  return swap;
}

}  // namespace

Refusal refusal_for(const Session& session, const Posed& posed, const solver::Rules& rules) {
  const solver::Problem& problem = posed.survey.problem;
  const solver::Diagnosis diagnosis = solver::diagnose(problem);
  const solver::WaysOut ways = solver::find_ways_out(problem, diagnosis);
  Refusal refusal{.complete = diagnosis.complete, .installs = solver::shopping_list(problem, diagnosis, ways.installs)};
  for (const solver::Reason& reason : diagnosis.reasons) refusal.reasons.push_back(reason_in_words(problem, reason));
  for (const std::vector<solver::FactId>& requests : diagnosis.requests_to_drop) {
    if (requests.size() < posed.asked.size() || requests != posed.asked)
      refusal.drops.push_back(solver::wanted_by(problem, requests));
  }
  for (const solver::Substitution& way : ways.other_versions) {
    refusal.other_versions.push_back(
        fmt::format("{} in place of {}", problem.units[way.substitute].label(), problem.facts[way.fact].wanted));
  }
  for (const solver::Substitution& way : ways.swaps) {
    Refusal::Swap swap = swap_in_words(session, posed, way, rules);
    // The name alone means the first swap of that name.
    if (std::ranges::count(refusal.swaps, swap.name, &Refusal::Swap::name) > 0) swap.option = swap.waiver.text();
    refusal.swaps.push_back(std::move(swap));
  }
  return refusal;
}

}  // namespace muster::modules
