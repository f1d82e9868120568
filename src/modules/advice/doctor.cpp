// What can be said about the loaded modules: `module doctor`, `module why` and the warning after a load.
#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "modules/advice/notes.h"
#include "modules/advice/replies.h"
#include "modules/advice/rules_file.h"
#include "modules/advice/verbs.h"
#include "modules/loading/loader.h"

namespace muster::modules::verbs {
namespace {

constexpr std::size_t kMostLoadWarnings = 3;

// The survey refers to the reader and the finder, so they live together.
struct Checkup {
  Checkup(const Session& session, const solver::Rules& known)
      : rules(known), reader(session), finder(session, reader, known) {}
  Result<Survey> survey(const Company& company) { return survey_of(company, reader, finder, rules); }

  const solver::Rules& rules;
  Reader reader;
  Finder finder;
};

std::string solve_line(const Session& session, const Surroundings& surroundings) {
  std::vector<std::string> words;
  for (const Loaded& loaded : session.modules()) {
    if (loaded.is_active() && loaded.pulled_by.empty() && !loaded.is_sticky()) words.push_back(loaded.module.name);
  }
  for (const std::string& target : surroundings.targets) words.insert(words.end(), {"--for", target});
  for (const Partition& partition : surroundings.partitions) words.insert(words.end(), {"--partition", partition.name});
  return printable("module solve " + typed_line(session.shell(), words));
}

// Reading every modulefile again would double the time of a large load. A dependency that this command has loaded has
// its own dependencies, unless the command also unloaded something or a rule has to know what it was built with. A
// conflict is checked only against what was loaded before it.
std::vector<bool> freshly_loaded(const Session& session, std::span<const Loaded> before, const solver::Rules& rules) {
  if (session.has_unloaded() || session.has_met_conflict()) return {};
  std::vector<bool> fresh;
  for (const Loaded& loaded : session.modules()) {
    if (!loaded.is_active()) continue;
    if (std::ranges::any_of(rules.set_off_by(loaded.module.full_name()), &solver::Rule::for_upstream)) return {};
    fresh.push_back(loaded.depth > 0 && std::ranges::count(before, loaded.module, &Loaded::module) == 0);
  }
  return fresh;
}

Result<std::vector<std::string>> problems_after_load(const Session& session, std::span<const Loaded> before) {
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(session.environment()));
  Company company = company_of(session);
  company.trusted = freshly_loaded(session, before, rules);
  Checkup checkup(session, rules);
  MUSTER_ASSIGN(const Survey survey, checkup.survey(company));
  return findings_for(survey, everything_in(survey)).problems;
}

std::string origin_of(const Session& session, const Loaded& loaded) {
  std::string chain = loaded.module.full_name();
  const Loaded* link = &loaded;
  for (std::size_t steps = 0; !link->pulled_by.empty() && steps < session.modules().size(); ++steps) {
    chain += fmt::format("{} was loaded by {}", steps == 0 ? "" : ", which", link->pulled_by);
    link = session.find_loaded({link->pulled_by});
    if (link == nullptr) return chain + ", which is no longer loaded";
  }
  const bool was_chosen = std::ranges::count(note_of(session.state(), kChosenNote), link->module.full_name()) > 0;
  return fmt::format("{}{} was {}", chain, link == &loaded ? "" : ", which",
                     was_chosen ? "chosen by `module load --solve`" : "loaded by you");
}

std::vector<std::string> users_of(const Survey& survey, const Module& module) {
  std::vector<std::string> lines;
  const solver::Members members = everything_in(survey);
  for (const solver::Fact& fact : survey.problem.facts) {
    const solver::Choice* choice = fact.asks() && fact.subject ? solver::supplier(fact, members) : nullptr;
    if (choice == nullptr || choice->unit != survey.unit_of(module)) continue;
    lines.push_back(fmt::format("{} {} {}{} ({})", survey.problem.units[*fact.subject].label(), fact.verb, fact.wanted,
                                choice->substitute ? ", waived for this one" : "",
                                fact.source.empty() ? "--for" : fact.source));
  }
  return lines;
}

}  // namespace

Result<> doctor(Context& context) {
  Company company = company_of(context.session);
  MUSTER_ASSIGN(Surroundings given, surroundings_of(context));
  if (given.targets.empty()) given.targets = company.surroundings.targets;
  company.surroundings = std::move(given);
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(context.environment()));
  Checkup checkup(context.session, rules);
  MUSTER_ASSIGN(const Survey survey, checkup.survey(company));
  const Findings findings = findings_for(survey, everything_in(survey));
  context.succeeded = findings.problems.empty();
  if (context.options.json) {
    context.print(findings_json(findings));
    return {};
  }
  context.say(findings_text(findings));
  const std::string modules = counted(company.modules.size(), "loaded module");
  if (findings.problems.empty()) {
    context.say(
        fmt::format("No problem in {}{}.\n", modules, findings.waived.empty() ? "" : ", but for what is waived"));
  } else {
    context.say(fmt::format("{} in {}. To look for a set that works:\n  {}\n",
                            counted(findings.problems.size(), "problem"), modules,
                            solve_line(context.session, company.surroundings)));
  }
  return {};
}

Result<> why(Context& context) {
  if (context.arguments.empty()) return fail(Errc::kBadValue, "why needs the name of a loaded module");
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(context.environment()));
  Checkup checkup(context.session, rules);
  MUSTER_ASSIGN(const Survey survey, checkup.survey(company_of(context.session)));
  for (const std::string& name : context.arguments) {
    const Loaded* loaded = find_held(context.session, request_for(name));
    if (loaded == nullptr)
      return fail(Errc::kNotFound, in_quotes(name) + " is not loaded", "`module list` shows what is");
    context.say(printable(origin_of(context.session, *loaded)) + ".\n");
    for (const std::string& line : users_of(survey, loaded->module)) context.say("  " + printable(line) + '\n');
  }
  return {};
}

void warn_if_broken(Context& context, std::span<const Loaded> before) {
  if (context.session.is_quiet()) return;
  const Result<std::vector<std::string>> problems = problems_after_load(context.session, before);
  if (!problems) context.warn("the loaded modules are not checked: " + describe(problems.error()));
  if (!problems || problems->empty()) return;
  std::string text = "the loaded modules do not fit together:";
  for (const std::string& problem : std::span(*problems).first(std::min(problems->size(), kMostLoadWarnings)))
    text += "\n  " + problem;
  if (problems->size() > kMostLoadWarnings)
    text += fmt::format("\n  and {} more", problems->size() - kMostLoadWarnings);
  context.warn(text + "\n  `module doctor` says more, and `module load --solve` picks modules that fit");
}

}  // namespace muster::modules::verbs
