#pragma once

#include <string>
#include <string_view>

namespace muster::cli {

// As in ssh, "~." at the start of a line hangs up, and "~~" there types one tilde.
class EscapeKeys {
 public:
  // Gives what is to be passed on.
  [[nodiscard]] std::string filter(std::string_view typed);
  [[nodiscard]] bool hung_up() const { return hung_up_; }

 private:
  bool at_line_start_ = true;
  bool holds_tilde_ = false;
  bool hung_up_ = false;
};

}  // namespace muster::cli
