#pragma once

#include <string_view>

#include <fmt/core.h>

namespace muster {

// Writes one stamped line of a daemon's log to standard error, with control characters escaped.
void log_line(std::string_view text);

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace muster
