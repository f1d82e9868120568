#pragma once

#include <string>
#include <string_view>

namespace muster::web {

// One word that a POSIX shell reads back as exactly `text`.
[[nodiscard]] inline std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace muster::web
