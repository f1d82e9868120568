#pragma once

#include <string>

#include "cli/common/command.h"
#include "cli/report/show.h"

namespace muster::cli {

// What scontrol's flags set. When it reads commands from standard input, verbs such as `oneliner` set it too.
struct ControlOptions {
  ShowOptions show;
  bool quiet{};
  bool done{};       // After `exit`.
  std::string help;  // What `help` prints before the verbs.
};

// Runs one command, of which the first word is the verb, and reports its failure. Returns the exit status.
[[nodiscard]] int run_verb(ControlOptions& options, Arguments words);

}  // namespace muster::cli
