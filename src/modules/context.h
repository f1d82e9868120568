#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "modules/options.h"
#include "modules/session.h"

namespace muster::modules {

// What a verb works with. If the verb returns an error, the session's changes are dropped and the status is 1;
// what it has said is shown either way.
struct Context {
  Options options;
  std::vector<std::string> arguments;  // After the verb, without options.
  Session session;
  bool succeeded = true;  // False gives status 1 without an error message, and keeps the session's changes.
  std::string said{};
  std::string printed{};
  std::string warnings{};

  // A report, with its own newlines: for stderr, or for the shell's stdout with --redirect.
  void say(std::string_view text) { said += text; }

  // For the shell's stdout in any case.
  void print(std::string_view text) { printed += text; }

  // "module: warning: `text`" and a newline, for stderr; --quiet drops it.
  void warn(std::string_view text);

  [[nodiscard]] Catalogue& catalogue() const { return session.catalogue(); }
  [[nodiscard]] const Environment& environment() const { return session.environment(); }

  // Columns for reports: --width, LMOD_TERM_WIDTH, the terminal's, or 80.
  [[nodiscard]] std::size_t width() const;
};

}  // namespace muster::modules
