#include "supervisor/terminal_ends.h"

namespace muster::supervisor {

Result<TerminalEnds> give_terminal(launch::ProcessSpec& spec, Uid owner, wire::WindowSize size) {
  MUSTER_ASSIGN(launch::Terminal terminal, launch::make_terminal(owner, false));
  TerminalEnds ends{.reading = launch::duplicate(terminal.master.get()),
                    .writing = launch::duplicate(terminal.master.get()),
                    .control = std::move(terminal.master),
                    .child = std::move(terminal.slave)};
  if (!ends.reading || !ends.writing) return fail_errno("cannot make a terminal");
  launch::resize_terminal(ends.control.get(), size.rows, size.columns);
  for (launch::Redirection& stream : spec.streams) stream.fd = ends.child.get();
  spec.controls_terminal = true;
  return ends;
}

}  // namespace muster::supervisor
