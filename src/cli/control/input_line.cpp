#include "cli/control/input_line.h"

#include <unistd.h>

#include <cerrno>

#include "base/limits.h"

namespace muster::cli {

std::optional<std::string> read_input_line() {
  std::string line;
  while (line.size() < limits::kArgumentBytes) {
    char next = 0;
    const ssize_t count = ::read(STDIN_FILENO, &next, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return line.empty() ? std::nullopt : std::optional(line);
    if (next == '\n') return line;
    line += next;
  }
  return std::nullopt;  // Whatever this is, it was not meant for us.
}

}  // namespace muster::cli
