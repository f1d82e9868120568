#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// Runs other programs. This blocks, and so is for probes.
namespace muster::fitness {

struct ProgramEnd {
  std::string failure;  // "exit status 3" or "signal 9"; empty if it succeeded.
  std::string output;   // The end of both streams, if they are long.

  // The failure, with the last line of the output.
  [[nodiscard]] std::string complaint() const;
};

// The command starts with a full path. It is over when the program exits, whatever that has left running.
[[nodiscard]] Result<ProgramEnd> run_program(std::vector<std::string> command);

}  // namespace muster::fitness
