#pragma once

#include <string>
#include <vector>

namespace muster {

struct CleanText {
  std::string text;
  std::vector<std::string> removed;  // "Windows line ends", "a byte-order mark"...; empty if nothing changed.
};

// Turns a text file as editors save it (UTF-16, a byte-order mark, CRLF or CR line ends) into UTF-8 with LF.
// A carriage return inside a line is data, and stays.
[[nodiscard]] CleanText clean_saved_text(std::string bytes);

}  // namespace muster
