#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/command.h"

// Reads command lines by GNU getopt's rules, and makes --help from the same table.
namespace muster::cli {

struct Flag {
  std::string_view name;   // "job-name"
  char letter{};           // 0 when there is no short form.
  std::string_view value;  // What it takes: nothing if empty, "NAME", or "[NAME]" if it may be left out.
  std::string_view help;   // Empty hides it from --help, as for an old spelling.
  std::uint8_t least{};    // Letters that a shortened name needs, where fewer stand for an older flag.
};

struct FlagUse {
  std::size_t index{};  // In the table.
  std::optional<std::string> value;
};

struct CommandLine {
  std::vector<FlagUse> flags;
  std::vector<std::string> operands;
};

enum class Operands : bool {
  kAnywhere,  // scancel 12 --signal=USR1
  kEndFlags,  // sbatch script.sh --the-scripts-own
};

// Long names may be shortened while they stay unambiguous; letters may be joined; "--" ends the flags.
// Typographic dashes, quotes and spaces in flags are read as what was meant, with a note.
[[nodiscard]] Result<CommandLine> parse_command_line(Arguments arguments, std::span<const Flag> table,
                                                     Operands operands);

// `text` with typographic dashes, quotes and spaces made plain. A dash that starts a long flag becomes "--".
[[nodiscard]] std::string straighten(std::string_view text);

// With MUSTER_HELP_FORMAT=table it is tab-separated, for scripts/lib/manuals to make man pages and completions from.
[[nodiscard]] std::string format_help(std::string_view usage, std::string_view summary, std::span<const Flag> table);

// A flag that sets something in a command's settings. The value is empty if none was given.
template <class Settings>
struct Option {
  Flag flag;
  Result<> (*apply)(Settings&, std::string_view value);
};

// For an Option that sets one bool.
template <auto Member, class Settings>
Result<> turn_on(Settings& settings, std::string_view /*value*/) {
  settings.*Member = true;
  return {};
}

template <class Table>
[[nodiscard]] std::vector<Flag> flags_of(const Table& options) {
  std::vector<Flag> flags;
  flags.reserve(options.size());
  for (const auto& option : options) flags.push_back(option.flag);
  return flags;
}

// Applies a command line to `settings`, and returns its operands.
template <class Settings, class Table>
[[nodiscard]] Result<std::vector<std::string>> apply_options(Arguments arguments, const Table& options,
                                                             Settings& settings) {
  MUSTER_ASSIGN(CommandLine line, parse_command_line(arguments, flags_of(options), Operands::kAnywhere));
  for (const FlagUse& use : line.flags) MUSTER_TRY(options.at(use.index).apply(settings, use.value.value_or("")));
  return std::move(line.operands);
}

[[nodiscard]] Result<> expect_no_operands(std::span<const std::string> operands);

template <class Settings, class Table>
[[nodiscard]] Result<> apply_only_options(Arguments arguments, const Table& options, Settings& settings) {
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, options, settings));
  return expect_no_operands(operands);
}

}  // namespace muster::cli
