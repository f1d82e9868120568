#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/flags.h"
#include "cli/common/words.h"
#include "cli/control/input_line.h"
#include "cli/control/verbs.h"

namespace muster::cli {
namespace {

// Each flag stands for a verb that is run before the command.
struct FlagVerb {
  Flag flag;
  std::string_view verb;
  bool is_whole_command{};
};

constexpr auto kFlags = std::to_array<FlagVerb>({
    {{"oneliner", 'o', "", "show each record on one line"}, "oneliner"},
    {{"details", 'd', "", "show more of each record"}, "details"},
    {{"all", 'a', "", "show hidden records too; there are none"}, "all"},
    {{"hide"}, "hide"},
    {{"local"}, "hide"},
    {{"clusters", 'M', "NAME", "the cluster's name"}, "cluster"},
    {{"cluster", 0, "NAME"}, "cluster"},
    {{"quiet", 'Q', "", "say nothing of jobs that could not be changed"}, "quiet"},
    {{"verbose", 'v'}, "verbose"},
    {{"version", 'V', "", "print the Slurm release that is matched"}, "version", true},
    {{"help", 'h', "", "print this help"}, "help", true},
    {{"usage"}, "help", true},
    {{"federation"}, "federation"},
    {{"sibling"}, "sibling"},
    {{"future", 'F'}, "all"},
    {{"uid", 'u', "USER"}, "uid"},
});

int run_input(ControlOptions& options) {
  const bool prompts = ::isatty(STDIN_FILENO) != 0;
  int status = 0;
  while (!options.done) {
    if (prompts) print("scontrol: ");
    flush_output();
    const std::optional<std::string> line = read_input_line();
    if (!line) break;
    const auto words = split_words(*line);
    if (!words) {
      status = report({Errc::kBadValue, fmt::format("Unmatched quote in {}", in_quotes(*line)), "close the quote"});
    } else if (!words->empty()) {
      status = std::max(status, run_verb(options, *words));
    }
  }
  return status;
}

}  // namespace

int scontrol(Arguments arguments) {
  const std::vector<Flag> flags = flags_of(kFlags);
  const Result<CommandLine> line = parse_command_line(arguments, flags, Operands::kAnywhere);
  if (!line) return report(line.error());
  ControlOptions options{
      .help =
          format_help("scontrol [OPTION]... [COMMAND]",
                      "Shows and changes jobs, nodes, partitions and reservations. With no command, it reads them from "
                      "standard input.",
                      flags)};
  for (const FlagUse& use : line->flags) {
    const FlagVerb& flag = kFlags.at(use.index);
    std::vector<std::string> words{std::string(flag.verb)};
    if (use.value) words.push_back(*use.value);
    if (const int status = run_verb(options, words); status != 0 || flag.is_whole_command) return status;
  }
  return line->operands.empty() ? run_input(options) : run_verb(options, line->operands);
}

}  // namespace muster::cli
