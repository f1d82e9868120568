// `module solve` and `module load --solve`.
#include <algorithm>
#include <variant>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "modules/advice/replies.h"
#include "modules/advice/rules_file.h"
#include "modules/advice/verbs.h"
#include "solver/best_set.h"

namespace muster::modules::verbs {
namespace {

using Verdict = std::variant<Answer, Refusal>;

Error unknown_name(const std::string& name, Catalogue& catalogue, const solver::Rules& rules) {
  Error error = catalogue.unknown({name});
  if (const solver::Target* target = rules.find_target(name))
    error.remedy = fmt::format("if you will compile it, `--for {}` adds what it needs", printable(target->name));
  return error;
}

Result<Verdict> decide(const Session& session, Poser& poser, const solver::Rules& rules, const Question& question) {
  MUSTER_ASSIGN(Posed posed, poser.pose(question));
  std::optional<std::vector<solver::UnitId>> set = solver::best_set(posed.survey.problem);
  if (!set) {
    poser.widen();
    MUSTER_ASSIGN(posed, poser.pose(question));
    if (!posed.unknown.empty())
      return std::unexpected(unknown_name(posed.unknown.front(), poser.reader().catalogue(), rules));
    set = solver::best_set(posed.survey.problem);
  }
  if (set) return answer_from(session, posed, *set);
  return refusal_for(session, posed, rules);
}

bool is_meant_by(const Waiver& asked, const Waiver& actual) {
  const auto names = [](const std::string& start, const std::string& full_name) {
    return start.empty() || full_name == start || full_name.starts_with(start + '/');
  };
  return names(asked.holder, actual.holder) && names(asked.other, actual.other);
}

void warn_of_idle_swaps(Context& context, std::span<const Waiver> asked, const Verdict& verdict) {
  const Answer* answer = std::get_if<Answer>(&verdict);
  for (const Waiver& waiver : asked) {
    const auto is_it = [&](const Waiver& actual) { return is_meant_by(waiver, actual); };
    if (answer && std::ranges::any_of(answer->findings.waivers, is_it)) continue;
    context.warn(fmt::format("--swap {} {}", printable(waiver.holder.empty() ? waiver.other : waiver.text()),
                             answer ? "is not needed" : "does not give an answer"));
  }
}

// A swap that is named without its holder is one of those on offer.
Result<Verdict> verdict_on(Context& context, const Question& given) {
  Question question = given;
  std::vector<Waiver> asked;
  for (const std::string& text : split_list(join(context.options.swaps, ","))) {
    asked.push_back(Waiver::parse(text));
    if (!asked.back().holder.empty()) question.waivers.push_back(asked.back());
  }
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(context.environment()));
  Poser poser(context.session, rules);
  MUSTER_ASSIGN(Verdict verdict, decide(context.session, poser, rules, question));
  if (const Refusal* refusal = std::get_if<Refusal>(&verdict)) {
    const auto offered = std::ranges::find_if(refusal->swaps, [&](const Refusal::Swap& swap) {
      return std::ranges::any_of(asked, [&](const Waiver& waiver) { return is_meant_by(waiver, swap.waiver); });
    });
    if (offered != refusal->swaps.end()) {
      question.waivers.push_back(offered->waiver);
      MUSTER_ASSIGN(verdict, decide(context.session, poser, rules, question));
    }
  }
  warn_of_idle_swaps(context, asked, verdict);
  return verdict;
}

Result<Question> question_of(Context& context) {
  Question question{.names = context.arguments};
  std::erase_if(question.names, [](const std::string& name) { return name.starts_with('-'); });
  MUSTER_ASSIGN(question.surroundings, surroundings_of(context));
  if (!question.names.empty() || !question.surroundings.targets.empty()) return question;
  return fail(Errc::kBadValue, "there is nothing to solve for", "name modules, as in `module solve Python CUDA@11:`");
}

std::vector<std::string> with_surroundings(std::vector<std::string> words, const Surroundings& surroundings) {
  for (const std::string& target : surroundings.targets) words.insert(words.end(), {"--for", target});
  for (const Partition& partition : surroundings.partitions) words.insert(words.end(), {"--partition", partition.name});
  return words;
}

std::string load_line(Shell shell, const Question& question, const Answer& answer) {
  if (answer.is_plain && answer.leaving.empty()) return "module load " + typed_line(shell, answer.named);
  std::vector<std::string> words;
  for (const Waiver& waiver : answer.findings.waivers) words.insert(words.end(), {"--swap", waiver.text()});
  words.insert(words.end(), answer.named.begin(), answer.named.end());
  return "module load --solve " + typed_line(shell, with_surroundings(std::move(words), question.surroundings));
}

void refuse(Context& context, const Question& question, const Refusal& refusal) {
  context.succeeded = false;
  if (context.options.json) {
    context.print(refusal_json(refusal));
    return;
  }
  std::vector<std::string> words = with_surroundings(question.names, question.surroundings);
  for (const std::string& swap : context.options.swaps) {
    if (swap.contains(':')) words.insert(words.end(), {"--swap", swap});
  }
  const Shell shell = context.session.shell();
  context.session.messages() += refusal_text(refusal, shell, typed_line(shell, words));
}

// Never on stdout, whatever --redirect says, so that the load line stays alone there.
void remark_on(Session& session, const Answer& answer, std::string_view unloads) {
  for (const Loaded& loaded : answer.leaving) {
    const auto has_its_name = [&](const LoadStep& step) { return step.module.name == loaded.module.name; };
    if (std::ranges::none_of(answer.steps, has_its_name) && loaded.pulled_by.empty())
      session.tell(fmt::format("{} {}, which has no place in this set", unloads, printable(loaded.module.full_name())));
  }
  const std::string findings = findings_text(answer.findings);
  for (const std::string_view line : split(trim(findings), '\n')) session.tell(line);
}

}  // namespace

bool asks_for_solving(const Options& options) {
  return options.solve || !options.purposes.empty() || !options.partition.empty() || !options.swaps.empty();
}

Result<> solve(Context& context) {
  MUSTER_ASSIGN(const Question question, question_of(context));
  MUSTER_ASSIGN(const Verdict verdict, verdict_on(context, question));
  const Answer* answer = std::get_if<Answer>(&verdict);
  if (answer == nullptr) {
    refuse(context, question, std::get<Refusal>(verdict));
    return {};
  }
  const std::string line = load_line(context.session.shell(), question, *answer);
  context.print(context.options.json ? answer_json(*answer, line) : line + '\n');
  if (context.options.json) return {};
  context.session.tell(fmt::format("a {} of {}: {}", answer->findings.waived.empty() ? "consistent set" : "workaround",
                                   counted(answer->modules.size(), "module"), printable(join(answer->modules, " "))));
  remark_on(context.session, *answer, "this would unload");
  return {};
}

Result<> load_solved(Context& context) {
  Session untouched = context.session;
  for (const std::string& name : context.arguments) {
    if (name.starts_with('-')) MUSTER_TRY(context.session.unload(request_for(name.substr(1)), context.options.force));
  }
  MUSTER_ASSIGN(const Question question, question_of(context));
  MUSTER_ASSIGN(const Verdict verdict, verdict_on(context, question));
  if (const Answer* answer = std::get_if<Answer>(&verdict)) {
    remark_on(context.session, *answer, "unloading");
    MUSTER_TRY(apply(*answer, context.session));
    // A modulefile may do otherwise in this company than when it was read by itself.
    warn_if_broken(context, {});
    return {};
  }
  context.session = std::move(untouched);
  refuse(context, question, std::get<Refusal>(verdict));
  return {};
}

}  // namespace muster::modules::verbs
