#pragma once

#include <span>
#include <string>
#include <string_view>

// The shapes of Lmod's reports. Each function makes the text that it is given safe for a terminal.
namespace muster::modules::listing {

// An empty line, and then the title between dashes.
[[nodiscard]] std::string titled_rule(std::string_view title, std::size_t width);

[[nodiscard]] std::string plain_rule(std::size_t width);

struct Cell {
  std::string name;
  std::string marks;  // "(L,D)", or empty.
};

// Down and then across, in as few rows as fit. With a width of 0, one to a row.
[[nodiscard]] std::string cells_in_columns(std::span<const Cell> cells, std::size_t width);

// Words filled into indented lines.
[[nodiscard]] std::string filled(std::string_view text, std::size_t indent, std::size_t width);

// The same lines, each indented.
[[nodiscard]] std::string indented_lines(std::string_view text, std::size_t indent);

}  // namespace muster::modules::listing
