#include "modules/command.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/context.h"
#include "modules/listing/completion.h"
#include "modules/loading/report.h"
#include "modules/verbs/table.h"

namespace muster::modules {
namespace {

// Any beginning that only one verb has will do.
Result<const Verb*> verb_for(const CommandLine& line) {
  if (line.options.version) return find_verb("version");
  if (line.options.help || line.verb.empty()) return find_verb("help");
  if (const Verb* verb = find_verb(line.verb)) return verb;
  std::vector<std::string_view> names;
  std::vector<std::string> begun;
  for (const Verb& verb : all_verbs()) {
    if (verb.help.empty()) continue;
    names.push_back(verb.name);
    if (verb.name.starts_with(line.verb)) begun.emplace_back(verb.name);
  }
  if (begun.size() == 1) return find_verb(begun.front());
  if (const auto near = nearest(line.verb, names); near && begun.empty()) begun.emplace_back(*near);
  return fail(Errc::kBadValue, fmt::format("unknown verb {}", in_quotes(line.verb)),
              begun.empty() ? "`module help` lists the verbs" : fmt::format("did you mean {}?", join(begun, " or ")));
}

Result<> run_verb(const CommandLine& line, Context& context) {
  MUSTER_ASSIGN(const Verb* verb, verb_for(line));
  context.succeeded = !line.verb.empty() || line.options.help || line.options.version;
  if (line.options.help || line.options.version) {
    context.arguments.clear();
    return verb->run(context);
  }
  for (const Option* option : line.given) {
    if (option->is_for(verb->name)) continue;
    return fail(Errc::kBadValue, fmt::format("{} has no option --{}", verb->name, option->name));
  }
  if (verb->arguments.empty() && !line.arguments.empty()) {
    context.warn(fmt::format("{} takes no names, so {} is ignored", verb->name, in_quotes(join(line.arguments, " "))));
  }
  if (!line.options.width.empty() && !parse_unsigned(line.options.width.back(), 10'000)) {
    return fail(Errc::kBadValue, fmt::format("--width needs a number, not {}", in_quotes(line.options.width.back())));
  }
  return verb->run(context);
}

// A verb that only reports leaves no trace in the shell.
Result<std::string> code_for_changes(Session& session, const State& before) {
  ByName<std::optional<std::string>> variables;
  if (session.state() != before || !session.environment().changes().empty()) {
    MUSTER_ASSIGN(variables, session.changes());
    report_changes(before.modules, session);
  }
  return code_to_apply(session.shell(), variables, session.effects());
}

Outcome complete_line(std::string_view line, const Environment& environment) {
  Catalogue catalogue(environment);
  const Session session(environment, read_state(environment).value_or(State{}), Shell{}, catalogue);
  return {.output = listing::completions_of(line, session)};
}

}  // namespace

std::string error_message(const Error& error) {
  return fmt::format("module: error: {}\n{}", error.cause, error.remedy.empty() ? "" : "  " + error.remedy + '\n');
}

Outcome run_command(Shell shell, std::span<const std::string> words, const Environment& environment) {
  if (words.size() == 2 && words.front() == "--complete") return complete_line(words.back(), environment);
  const bool is_ml = !words.empty() && words.front() == "--ml";
  const Result<CommandLine> line = is_ml ? parse_ml_line(words.subspan(1)) : parse_command_line(words);
  if (!line) return {.messages = error_message(line.error()), .succeeded = false};

  Catalogue catalogue(environment);
  const Result<State> state = read_state(environment);
  const State before = state ? *state : state_from_lists(environment);
  Context context{
      .options = line->options, .arguments = line->arguments, .session{environment, before, shell, catalogue}};
  if (line->options.quiet) context.session.be_quiet();
  if (!state) context.warn(state.error().cause + "; going by LOADEDMODULES instead");

  const Result<> done = run_verb(*line, context);
  const Result<std::string> code = done ? code_for_changes(context.session, before) : std::unexpected(done.error());
  for (const std::string& warning : catalogue.take_warnings()) context.warn(warning);

  const bool redirects =
      (context.options.redirect || environment.is_on("LMOD_REDIRECT")) && !context.options.no_redirect;
  Outcome outcome{.changes = context.options.check_syntax ? "" : code.value_or(""),
                  .output = (redirects ? context.said : "") + context.printed,
                  .messages = context.session.messages() + (redirects ? "" : context.said) + context.warnings,
                  .succeeded = code && context.succeeded && !context.session.has_warned()};
  if (!code) outcome.messages += error_message(code.error());
  return outcome;
}

}  // namespace muster::modules
