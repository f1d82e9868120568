#include "cli/visit/escape_keys.h"

#include <utility>

namespace muster::cli {

std::string EscapeKeys::filter(std::string_view typed) {
  std::string passed;
  for (const char key : typed) {
    if (std::exchange(holds_tilde_, false)) {
      hung_up_ = key == '.';
      if (hung_up_) break;
      if (key != '~') passed += '~';
    } else {
      holds_tilde_ = at_line_start_ && key == '~';
    }
    if (!holds_tilde_) passed += key;
    at_line_start_ = key == '\r' || key == '\n';
  }
  return passed;
}

}  // namespace muster::cli
