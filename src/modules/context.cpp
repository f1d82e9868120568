#include "modules/context.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

namespace muster::modules {

void Context::warn(std::string_view text) {
  if (!session.is_quiet()) warnings.append("module: warning: ").append(text).append("\n");
}

std::size_t Context::width() const {
  const std::string chosen = options.width.empty() ? environment().value("LMOD_TERM_WIDTH") : options.width.back();
  if (const auto columns = parse_unsigned(chosen, 10'000); columns > 0U) return *columns;
  winsize window{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

}  // namespace muster::modules
