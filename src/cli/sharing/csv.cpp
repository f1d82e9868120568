#include "cli/sharing/csv.h"

#include <algorithm>

#include "base/text.h"

namespace muster::cli {
namespace {

std::string csv_cell(std::string_view value) {
  std::string text;
  // Where the decimal mark is a comma, Excel starts a cell after each semicolon.
  for (bool starts_cell = true; const char letter : printable(value)) {
    if (starts_cell && std::string_view("=+-@").contains(letter)) text += '\'';
    starts_cell = letter == ';' || (starts_cell && (letter == ' ' || letter == '"'));
    text.append(letter == '"' ? 2 : 1, letter);
  }
  return text.find_first_of(",;\" ") == std::string::npos ? text : '"' + text + '"';
}

}  // namespace

std::string format_csv(std::span<const Cells> rows) {
  std::string text;
  for (const Cells& row : rows) {
    for (const std::string& cell : row) text += (&cell == row.data() ? "" : ",") + csv_cell(cell);
    text += "\r\n";
  }
  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
  return is_ascii ? text : "\ufeff" + text;
}

}  // namespace muster::cli
