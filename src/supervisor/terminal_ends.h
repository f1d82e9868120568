#pragma once

#include "launch/process.h"
#include "wire/visit_messages.h"

namespace muster::supervisor {

// The first three are the supervisor's side, once for each use. Close `child` when the process has started.
struct TerminalEnds {
  Fd reading;
  Fd writing;
  Fd control;
  Fd child;
};

// Makes a terminal, and has all three of the process's streams lead to it.
[[nodiscard]] Result<TerminalEnds> give_terminal(launch::ProcessSpec& spec, Uid owner, wire::WindowSize size);

}  // namespace muster::supervisor
