#pragma once

#include <span>
#include <string>

#include "modules/environment.h"
#include "modules/shell.h"

namespace muster::modules {

struct Outcome {
  std::string changes;   // Shell code.
  std::string output;    // For the shell's stdout.
  std::string messages;  // For stderr.
  bool succeeded = true;
};

// One whole `module` command, or `ml` command if the first word is "--ml". If it fails there are no changes.
// "--complete LINE" gives the words that could end the line.
[[nodiscard]] Outcome run_command(Shell shell, std::span<const std::string> words, const Environment& environment);

// "module: error: cause", and the remedy on a line of its own.
[[nodiscard]] std::string error_message(const Error& error);

}  // namespace muster::modules
