#include "modules/advice/question.h"

#include <algorithm>
#include <set>

#include "modules/advice/exact_load.h"
#include "modules/advice/notes.h"

namespace muster::modules {

using solver::Fact;
using solver::UnitId;

namespace {

void append(std::vector<Module>& modules, const std::vector<Module>& more) {
  modules.insert(modules.end(), more.begin(), more.end());
}

}  // namespace

bool stands_alone(const Session& session, const Loaded& loaded) {
  return std::ranges::none_of(session.modules(),
                              [&](const Loaded& other) { return other.module.full_name() == loaded.pulled_by; });
}

void Poser::widen() {
  is_wide_ = true;
  finder_.explore();
}

// Those of the question, and then the session's others.
std::vector<std::string> Poser::all_targets(const Question& question) const {
  std::vector<std::string> targets = question.surroundings.targets;
  for (const std::string& earlier : note_of(session_.state(), kTargetsNote)) {
    const auto named = [&](const std::string& text) { return target_named(text, rules_).value_or(nullptr); };
    if (named(earlier) && std::ranges::count(targets, named(earlier), named) == 0) targets.push_back(earlier);
  }
  return targets;
}

// If it cannot stay, what its name leads to elsewhere may take its place, as when a compiler is swapped.
std::vector<Module> Poser::stand_ins_for(const Loaded& loaded) {
  return stands_alone(session_, loaded) ? finder_.meaning_of(request_for(loaded.asked)).modules : std::vector<Module>();
}

std::vector<Module> Poser::next_to(const Module& module) {
  finder_.follow(module);
  std::vector<Module> next = finder_.openers_of(module);
  if (const Result<Facts>& facts = reader_.facts_of(module)) {
    for (const Edge& edge : facts->edges) {
      if (edge.relation == Relation::kConflict || edge.relation == Relation::kUnload) continue;
      for (const Request& target : edge.targets) append(next, finder_.meaning_of(target).modules);
    }
  }
  for (const solver::Rule* rule : rules_.set_off_by(module.full_name())) {
    for (const solver::Pattern& need : rule->needs) append(next, finder_.modules_matching(need));
  }
  return next;
}

Result<std::vector<Module>> Poser::reachable(const Question& question) {
  std::vector<Module> queue;
  for (const std::string& name : question.names) {
    MUSTER_ASSIGN(const Meaning meaning, finder_.meaning_of_typed(name));
    append(queue, meaning.modules);
    if (is_wide_) append(queue, finder_.versions_of(meaning.name));
  }
  for (const std::string& text : all_targets(question)) {
    MUSTER_ASSIGN(const solver::Target* target, target_named(text, rules_));
    for (const solver::Pattern& need : target->needs) append(queue, finder_.modules_matching(need));
    for (const solver::Rule* rule : rules_.set_off_by(solver::Unit{target->name, target_version(text)}.label())) {
      for (const solver::Pattern& need : rule->needs) append(queue, finder_.modules_matching(need));
    }
  }
  for (const Loaded& loaded : session_.modules()) {
    if (!loaded.is_active()) continue;
    queue.push_back(loaded.module);
    append(queue, stand_ins_for(loaded));
  }

  std::vector<Module> found;
  std::set<std::string> files;
  const auto take = [&](std::vector<Module> modules) {
    for (Module& module : modules) {
      if (files.insert(module.file).second) found.push_back(std::move(module));
    }
  };
  take(std::move(queue));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
  for (std::size_t next = 0; next < found.size(); ++next) take(next_to(found[next]));
  return found;
}

Result<> Poser::add_requests(const Question& question, Posed& posed) {
  for (const std::string& name : question.names) {
    MUSTER_ASSIGN(const Meaning meaning, finder_.meaning_of_typed(name));
    if (is_wide_ && meaning.modules.empty() && finder_.versions_of(meaning.name).empty() &&
        finder_.modules_matching({.name = meaning.name}).empty())
      posed.unknown.push_back(meaning.name);
    std::vector<solver::Choice> choices = posed.survey.ranked(meaning.modules);
    for (solver::Choice& choice : choices) {
      const Result<Facts>& facts = reader_.facts_of(posed.survey.modules[choice.unit]);
      if (facts && !facts->refusal.empty()) choice.rank += choices.size();  // A last resort.
    }
    std::ranges::stable_sort(choices, {}, &solver::Choice::rank);
    posed.asked.push_back(posed.survey.problem.add(Fact{.kind = Fact::Kind::kRequest,
                                                        .choices = std::move(choices),
                                                        .wanted = request_for(name).name,
                                                        .name = meaning.name,
                                                        .pinned = meaning.pinned}));
  }
  return {};
}

Result<> Poser::add_targets(const Question& question, Posed& posed) const {
  solver::Problem& problem = posed.survey.problem;
  for (const std::string& target : all_targets(question)) {
    MUSTER_ASSIGN(const UnitId unit, posed.survey.add_target(target, rules_));
    if (std::ranges::count(question.surroundings.targets, target) == 0) {
      problem.keeps.push_back(unit);
      continue;
    }
    posed.asked.push_back(
        problem.add(Fact{.kind = Fact::Kind::kRequest, .choices = {{unit}}, .wanted = problem.units[unit].label()}));
  }
  return {};
}

void Poser::add_keeps(Posed& posed) {
  solver::Problem& problem = posed.survey.problem;
  const std::vector<std::string> chosen = note_of(session_.state(), kChosenNote);
  std::vector<UnitId> stand_ins;
  for (const Loaded& loaded : session_.modules()) {
    const auto replaces_it = [&](solver::FactId id) { return problem.facts[id].name == loaded.module.name; };
    if (!loaded.is_active() || std::ranges::any_of(posed.asked, replaces_it)) continue;
    const UnitId unit = *posed.survey.unit_of(loaded.module);
    if (loaded.is_sticky()) {
      problem.add(
          Fact{.kind = Fact::Kind::kRequest, .choices = {{unit}}, .wanted = loaded.module.full_name(), .pinned = true});
    } else if (stands_alone(session_, loaded) && std::ranges::count(chosen, loaded.module.full_name()) == 0) {
      problem.keeps.push_back(unit);
      for (const solver::Choice& choice : posed.survey.ranked(stand_ins_for(loaded))) stand_ins.push_back(choice.unit);
    }
  }
  problem.keeps.insert(problem.keeps.end(), stand_ins.begin(), stand_ins.end());
}

Result<Posed> Poser::pose(const Question& question) {
  std::vector<Module> modules;
  std::size_t discoveries = 0;
  do {
    discoveries = finder_.discoveries();
    MUSTER_ASSIGN(modules, reachable(question));
  } while (finder_.discoveries() > discoveries);

  Posed posed{.survey = Survey(std::move(modules), reader_, finder_)};
  Survey& survey = posed.survey;
  MUSTER_TRY(add_requests(question, posed));
  MUSTER_TRY(add_targets(question, posed));
  add_keeps(posed);
  for (UnitId unit = 0; unit < survey.modules.size(); ++unit) survey.add_edges_of(unit, false);
  for (Fact& fact : survey.problem.facts) {
    // What is loaded has shown that it can be.
    if (fact.kind == Fact::Kind::kUnusable && is_loaded_from_its_file(session_, survey.modules[*fact.subject]))
      fact.severity = solver::Severity::kNote;
  }
  survey.add_limits();
  solver::add_rule_facts(survey.problem, rules_);
  for (const Partition& partition : question.surroundings.partitions)
    solver::add_place(survey.problem, rules_, "partition " + partition.name, partition.gpus);
  for (const std::string& text : note_of(session_.state(), kWaiversNote)) {
    // A waiver ends when the swap is undone.
    const Waiver waiver = Waiver::parse(text);
    if (session_.find_loaded({waiver.holder}) && session_.find_loaded({waiver.other})) survey.allow(waiver);
  }
  for (const Waiver& waiver : question.waivers) survey.allow(waiver);
  return posed;
}

}  // namespace muster::modules
