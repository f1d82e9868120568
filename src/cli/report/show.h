#pragma once

#include "cli/common/command.h"

namespace muster::cli {

struct ShowOptions {
  bool one_line{};  // -o
  bool details{};   // -d
  bool all{};       // -a. Muster hides nothing, so this changes nothing.
};

// `scontrol show`, given the words after "show". Returns the exit status.
int scontrol_show(Arguments words, ShowOptions options);

}  // namespace muster::cli
