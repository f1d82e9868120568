#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/common/words.h"
#include "cli/control/input_line.h"
#include "cli/control/pairs.h"
#include "cli/sharing/sacctmgr_advice.h"
#include "cli/sharing/sacctmgr_rows.h"
#include "cli/sharing/sacctmgr_show.h"

namespace muster::cli {
namespace {

constexpr auto kSacctmgrOptions = std::to_array<Option<ShowSettings>>({
    {{"associations", 's', "", "show users and accounts with their associations"},
     enable<&ShowSettings::with_associations>},
    {{"help", 'h', "", "show this help"}, enable<&ShowSettings::help>},
    {{"helpformat", 0, "", "list the fields"}, enable<&ShowSettings::list_fields>},
    {{"noheader", 'n', "", "leave out the header"}, enable<&ShowSettings::no_header>},
    {{"parsable", 'p', "", "a | after each value, and no padding"}, choose_parsable<Parsable::kDelimiterAfterEach>},
    {{"parsable2", 'P', "", "a | between values, and no padding"}, choose_parsable<Parsable::kDelimiterBetween>},
    {{"usage"}, enable<&ShowSettings::help>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&ShowSettings::version>},
    // It never asks, changes nothing, and has only one way of speaking.
    {{"immediate", 'i'}, already_so},
    {{"readonly", 'r'}, already_so},
    {{"oneliner", 'o'}, already_so},
    {{"quiet", 'Q'}, already_so},
    {{"verbose", 'v'}, already_so},
});

constexpr auto kAmendments = std::to_array<std::pair<std::string_view, Amendment>>({
    {"add", Amendment::kAdd},
    {"create", Amendment::kAdd},
    {"modify", Amendment::kModify},
    {"update", Amendment::kModify},
    {"delete", Amendment::kDelete},
    {"remove", Amendment::kDelete},
});

// Slurm's other verbs, and what takes their place.
constexpr auto kVerbsElsewhere = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"archive", "`muster backup` copies the history, and history_retention in muster.toml bounds it"},
    {"clear", "there are no statistics to clear"},
    {"dump", "the accounts are in muster.toml, and `muster backup` copies that with the grants"},
    {"load", "write the accounts into muster.toml, and run `muster reload`"},
    {"reconfigure", "`muster reload` applies muster.toml"},
    {"rollup", "`muster usage` adds up the history when it is asked"},
    {"shutdown", "`muster down` stops the cluster"},
});

void print_sacctmgr_help() {
  print(format_help("sacctmgr [OPTION]... [COMMAND]",
                    "Lists accounts, their users and QOS. They are changed in muster.toml, or with `muster access`.\n"
                    "With no command, it reads them from standard input.",
                    flags_of(kSacctmgrOptions)));
  print(
      "\nCommands:\n"
      "  show ENTITY [WORD]...  accounts, associations, users, qos, clusters, tres, reservations or config\n"
      "  list ENTITY [WORD]...  the same\n"
      "  add ENTITY ...         change nothing, and print the lines of muster.toml that would do it\n"
      "  modify ENTITY ...      likewise\n"
      "  delete ENTITY ...      likewise\n"
      "\nWords:\n"
      "  NAME,...          only these\n"
      "  FIELD=VALUE,...   only rows with one of these values, as in user=ada\n"
      "  format=FIELD,...  columns as NAME[%[-]WIDTH]\n"
      "  WithAssoc         a row for each association of a user or an account\n"
      "  WithCoord         add the sponsors\n"
      "  WithSubAccounts   account= takes in the accounts below too\n"
      "  OnlyDefaults      only each user's default account\n"
      "  Tree              indent each account by its depth\n");
}

int refuse_amendment(Amendment amendment, std::span<const std::string> words) {
  const std::vector<std::string> advice = advice_for(amendment, words);
  const int status = report({.code = Errc::kDenied,
                             .cause = "nothing was changed: accounts and QOS are declared in muster.toml",
                             .remedy = advice.empty() ? "edit that, and run `muster reload`"
                                                      : "edit that as follows, and run `muster reload`"});
  for (const std::string& line : advice) (void)write_all(STDERR_FILENO, "    " + line + '\n');
  return status;
}

int run_command(std::span<const std::string> words, const ShowSettings& settings) {
  const std::string& verb = words.front();
  if (abbreviates(verb, "show", 3) || abbreviates(verb, "list", 2)) {
    const Result<> shown = show_records(words.subspan(1), settings);
    return shown ? 0 : report(shown.error());
  }
  if (abbreviates(verb, "help", 2)) {
    print_sacctmgr_help();
    return 0;
  }
  if (abbreviates(verb, "version", 4)) {
    print_version();
    return 0;
  }
  for (const auto& [name, amendment] : kAmendments) {
    if (abbreviates(verb, name, 3)) return refuse_amendment(amendment, words.subspan(1));
  }
  for (const auto& [name, remedy] : kVerbsElsewhere) {
    if (abbreviates(verb, name, 3))
      return report({Errc::kBadValue, fmt::format("{} is not supported", name), std::string(remedy)});
  }
  return report({Errc::kBadValue, fmt::format("invalid keyword: {}", verb), "`sacctmgr --help` lists the commands"});
}

int run_input(const ShowSettings& settings) {
  int status = 0;
  while (true) {
    if (::isatty(STDIN_FILENO) != 0) print("sacctmgr: ");
    flush_output();
    const std::optional<std::string> line = read_input_line();
    if (!line) return status;
    const auto words = split_words(*line);
    if (!words)
      status = report({Errc::kBadValue, fmt::format("Unmatched quote in {}", in_quotes(*line)), "close the quote"});
    if (!words || words->empty()) continue;
    if (abbreviates(words->front(), "exit", 4) || abbreviates(words->front(), "quit", 4)) return status;
    status = std::max(status, run_command(*words, settings));
  }
}

}  // namespace

int sacctmgr(Arguments arguments) {
  ShowSettings settings;
  const Result<std::vector<std::string>> words = apply_options(arguments, kSacctmgrOptions, settings);
  if (!words) return report(words.error());
  if (settings.help) {
    print_sacctmgr_help();
  } else if (settings.version) {
    print_version();
  } else if (settings.list_fields) {
    print_field_names(sacctmgr_fields());
  } else {
    return words->empty() ? run_input(settings) : run_command(*words, settings);
  }
  return 0;
}

}  // namespace muster::cli
