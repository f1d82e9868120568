#pragma once

#include "cli/common/flags.h"

namespace muster::cli {

inline constexpr Flag kHelpFlag{"help", 'h', "", "show this help"};

// Runs one of `muster`'s own commands, whose settings have a `help` member: 2 for a bad command line, 1 for a failure.
template <class Settings, class Table>
int invoke(Arguments arguments, const Table& options, std::string_view summary, Result<> (*body)(const Settings&)) {
  Settings settings;
  if (const Result<> parsed = apply_only_options(arguments, options, settings); !parsed)
    return report(parsed.error(), 2);
  if (settings.help) {
    print(format_help(std::string(command_name()) + " [OPTION]...", summary, flags_of(options)));
    return 0;
  }
  const Result<> outcome = body(settings);
  return outcome ? 0 : report(outcome.error());
}

}  // namespace muster::cli
