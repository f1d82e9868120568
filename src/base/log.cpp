#include "base/log.h"

#include "base/files.h"
#include "base/text.h"
#include "base/time.h"

namespace muster {

void log_line(std::string_view text) {
  (void)write_all(STDERR_FILENO, fmt::format("{} {}\n", format_time(current_time()), printable(text)));
}

}  // namespace muster
