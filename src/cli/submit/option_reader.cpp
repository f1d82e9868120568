#include "cli/submit/option_reader.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "model/option_values.h"

namespace muster::cli {
namespace {

// One source may give only one option of each group. Between sources, the stronger wins.
constexpr auto kRivals = std::to_array<std::string_view>(
    {"mem,mem-per-cpu,mem-per-gpu", "cpus-per-task,cpus-per-gpu", "no-requeue,requeue-on-timeout"});

// The kinds of value in which a typographic character may be meant.
constexpr std::string_view kFreeText = "NAME,TEXT,FILE,FOLDER,COMMAND,VARIABLES,HOSTS";

std::unexpected<Failure> located(std::string_view place, Failure failure) {
  if (!place.empty()) failure.error.cause += fmt::format(" ({})", place);
  return std::unexpected(std::move(failure));
}

std::unexpected<Error> heterogeneous_job() {
  return fail(Errc::kBadValue, "heterogeneous jobs are not supported",
              "ask for one job that holds every part, and run a step for each");
}

std::string_view enclosing_job() {
  return environment_value("SLURM_JOB_ID").value_or(environment_value("SLURM_JOBID").value_or(""));
}

// These can turn a switch off, and yield even to a script's lines.
bool is_pyxis_variable(std::string_view name) { return name.starts_with("PYXIS_"); }

std::string plain_value(const JobOption& option, const std::string& value, JobOptions& options) {
  if (all_among(option.flag.value, kFreeText)) return value;
  std::string plain = straighten(value);
  if (plain == value) return std::string(trim(value));  // Programs pass "-n 2" as one word.
  std::erase_if(plain, [](char c) { return c == '"' || c == '\''; });
  plain = std::string(trim(plain));
  options.remarks.push_back(fmt::format("note: reading {} as {}", in_quotes(value), in_quotes(plain)));
  return plain;
}

}  // namespace

Checked<std::vector<std::string>> OptionReader::add_words(Arguments words, Source source, const std::string& place) {
  Result<CommandLine> line = parse_command_line(words, table_.flags, Operands::kEndFlags);
  if (!line) return located(place, {std::move(line).error(), kBadOptionStatus});
  for (FlagUse& use : line->flags) {
    const JobOption* option = table_.rows.at(use.index);
    // A bare flag that is only recorded needs a value to be kept under.
    const bool bare = !use.value && (option->support == Support::kRecorded || option->flag.value.empty());
    uses_.push_back({option, bare ? "yes" : use.value.value_or(""), source, place});
  }
  return std::move(line->operands);
}

Checked<std::vector<std::string>> OptionReader::add_command_line(Arguments arguments) {
  MUSTER_ASSIGN(std::vector<std::string> operands, add_words(arguments, Source::kCommandLine, ""));
  const auto colon = std::ranges::find(operands, ":");
  const bool more_follows = colon != operands.end() && colon + 1 != operands.end();
  if (more_follows && (colon == operands.begin() || submitter_ == Submitter::kSrun)) return heterogeneous_job();
  return operands;
}

Checked<> OptionReader::add_directives(std::span<const Directive> directives) {
  for (const Directive& directive : directives) {
    const std::string place = fmt::format("line {}", directive.line);
    MUSTER_ASSIGN(const std::vector<std::string> stray, add_words(directive.words, Source::kScript, place));
    if (stray.empty()) continue;
    if (all_among(stray.front(), "hetjob,packjob")) return located(place, heterogeneous_job().error());
    Error error{.code = Errc::kBadValue,
                .cause = fmt::format("Invalid directive found in batch script: {}", in_quotes(stray.front())),
                .remedy = "put no blanks around '=', quote a value that has blanks, and start a comment with '#'"};
    return located(place, {std::move(error), kBadOptionStatus});
  }
  const auto wrap = std::ranges::find_if(
      uses_, [](const Use& use) { return use.source == Source::kScript && use.option->flag.name == "wrap"; });
  if (wrap == uses_.end()) return {};
  return located(wrap->place, {{Errc::kBadValue, "--wrap cannot be used in a script", "write the command in its body"},
                               kBadOptionStatus});
}

void OptionReader::add_variables() {
  const bool in_job = submitter_ == Submitter::kSrun && !enclosing_job().empty();
  for (std::size_t i = 0; i < table_.rows.size(); ++i) {
    const JobOption* option = table_.rows[i];
    if (table_.flags[i].name != option->flag.name) continue;
    for (std::string& name : variables_of(*option, submitter_)) {
      const std::optional<std::string_view> found = environment_value(name.c_str());
      if (!found) continue;
      const bool bare = option->flag.value.empty() && !is_pyxis_variable(name);
      if (bare ? !parse_switch(*found).value_or(false) : found->empty() && !option->flag.value.ends_with(']')) continue;
      const Source source = in_job && name.starts_with("SLURM_") ? Source::kEnclosingJob : Source::kVariable;
      uses_.push_back({option, std::string(bare ? "yes" : *found), source, std::move(name)});
    }
  }
}

std::vector<OptionReader::Use> OptionReader::uses_by_strength() const {
  std::vector<Use> uses;
  const bool other_job = std::ranges::any_of(uses_, [](const Use& use) {
    return use.source == Source::kCommandLine && use.option->flag.name == "jobid" && use.value != enclosing_job();
  });
  for (const Source source : {Source::kScript, Source::kEnclosingJob, Source::kVariable, Source::kCommandLine}) {
    if (source == Source::kEnclosingJob && other_job) continue;
    for (const Use& use : uses_) {
      if (use.source == source) uses.push_back(use);
    }
  }
  std::ranges::stable_partition(uses, [](const Use& use) { return is_pyxis_variable(use.place); });
  return uses;
}

Checked<> OptionReader::apply(const Use& use, JobOptions& options) {
  const JobOption& option = *use.option;
  if (option.support == Support::kRefused) {
    return bad_option(
        {Errc::kBadValue, fmt::format("--{} is not supported", option.flag.name), std::string(option.remedy)});
  }
  options.sources[option.flag.name] = use.source;
  const std::string value = plain_value(option, use.value, options);
  const Given given{.option = option.flag.name, .value = value};
  return option.set != nullptr ? option.set(options, given) : Checked<>();
}

Checked<> OptionReader::check_rivals(std::span<const Use> uses) {
  for (const std::string_view group : kRivals) {
    const Use* previous = nullptr;
    const Use* rival = nullptr;
    for (const Use& use : uses) {
      if (!all_among(use.option->flag.name, group)) continue;
      if (previous != nullptr && previous->source != use.source) rival = nullptr;
      if (previous != nullptr && previous->source == use.source && previous->option != use.option) rival = previous;
      previous = &use;
    }
    if (rival == nullptr || rival->option == previous->option) continue;
    return located(previous->place, Error{Errc::kBadValue,
                                          fmt::format("--{} and --{} are mutually exclusive", rival->option->flag.name,
                                                      previous->option->flag.name),
                                          "keep one of them"});
  }
  return {};
}

void OptionReader::remark_on(std::span<const Use> uses, JobOptions& options) {
  std::map<std::string_view, const Use*> in_force;
  for (const Use& use : uses) in_force[use.option->flag.name] = &use;
  std::vector<std::string> idle;
  for (const auto& [name, use] : in_force) {
    const JobOption& option = *use->option;
    if (options.verbose) {
      options.remarks.push_back(
          fmt::format("--{}={} ({})", name, use->value, use->place.empty() ? "command line" : use->place));
    }
    if (use->source == Source::kEnclosingJob) continue;
    if (options.job && (option.takers & kSrunStep) == 0) {
      options.remarks.push_back(fmt::format("warning: --{} applies to a job, and has no effect on a step", name));
    } else if (option.support == Support::kRecorded && !use->value.empty() && !all_among(use->value, option.harmless)) {
      idle.push_back(fmt::format("--{}", name));
    }
  }
  if (idle.empty()) return;
  options.remarks.push_back(
      fmt::format("warning: {} {} no effect in this release", join(idle, ", "), idle.size() == 1 ? "has" : "have"));
}

Checked<JobOptions> OptionReader::options(TimePoint now) const {
  JobOptions options{.now = now};
  const std::vector<Use> uses = uses_by_strength();
  for (const Use& use : uses) {
    if (Checked<> applied = apply(use, options); !applied) return located(use.place, std::move(applied).error());
  }
  MUSTER_TRY(check_rivals(uses));
  remark_on(uses, options);
  return options;
}

std::string OptionReader::list_of(Support support) const {
  constexpr std::size_t kWidth = 100;
  std::string text;
  std::string line = " ";
  for (std::size_t i = 0; i < table_.rows.size(); ++i) {
    const std::string_view name = table_.flags[i].name;
    if (table_.rows[i]->support != support || table_.rows[i]->flag.name != name) continue;
    if (line.size() + name.size() > kWidth) text += std::exchange(line, " ") + "\n";
    line += fmt::format(" --{}", name);
  }
  return text + line + "\n";
}

bool OptionReader::answer_question(const JobOptions& options, std::string_view usage, std::string_view summary) const {
  if (options.help) {
    print(format_help(usage, summary, table_.flags));
    print("\nAccepted with a warning, because they have no effect in this release:\n" + list_of(Support::kRecorded));
    print("\nRefused:\n" + list_of(Support::kRefused));
  } else if (options.version) {
    print_version();
  }
  return options.help || options.version;
}

}  // namespace muster::cli
