#include "modules/listing/layout.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace muster::modules::listing {
namespace {

constexpr std::size_t kIndent = 3;
constexpr std::size_t kGap = 4;

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; });
}

// Of a cell, or of the widest parts in a column.
struct Extent {
  std::size_t name = 0;
  std::size_t marks = 0;
  [[nodiscard]] std::size_t whole() const { return name + (marks == 0 ? 0 : 1 + marks); }
};

std::vector<Extent> column_extents(std::span<const Extent> cells, std::size_t rows) {
  std::vector<Extent> columns((cells.size() + rows - 1) / rows);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Extent& column = columns[i / rows];
    column = {std::max(column.name, cells[i].name), std::max(column.marks, cells[i].marks)};
  }
  return columns;
}

std::size_t fewest_rows(std::span<const Extent> cells, std::size_t width) {
  for (std::size_t count = std::min(cells.size(), width / (kGap + 1)); count > 1; --count) {
    const std::size_t rows = (cells.size() + count - 1) / count;
    std::size_t needed = kIndent;
    for (const Extent& column : column_extents(cells, rows)) needed += column.whole() + kGap;
    if (needed - kGap < width) return rows;
  }
  return cells.size();
}

void end_line(std::string& text) {
  while (text.ends_with(' ')) text.pop_back();
  text += '\n';
}

}  // namespace

std::string titled_rule(std::string_view title, std::size_t width) {
  const std::string shown = printable(title);
  const std::size_t dashes = std::max(width, characters_in(shown) + 10) - characters_in(shown) - 2;
  return '\n' + std::string(dashes / 2, '-') + ' ' + shown + ' ' + std::string(dashes - dashes / 2, '-') + '\n';
}

std::string plain_rule(std::size_t width) { return std::string(std::max<std::size_t>(width, 8) - 4, '-') + '\n'; }

std::string cells_in_columns(std::span<const Cell> cells, std::size_t width) {
  if (cells.empty()) return {};
  std::vector<Cell> shown;
  std::vector<Extent> extents;
  for (const Cell& cell : cells) {
    shown.push_back({printable(cell.name), printable(cell.marks)});
    extents.push_back({characters_in(shown.back().name), characters_in(shown.back().marks)});
  }
  const std::size_t rows = fewest_rows(extents, width);
  const std::vector<Extent> columns = column_extents(extents, rows);
  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    text.append(kIndent, ' ');
    for (std::size_t i = row; i < cells.size(); i += rows) {
      const Extent& column = columns[i / rows];
      text.append(shown[i].name).append(column.name - extents[i].name + 1, ' ').append(shown[i].marks);
      text.append(column.whole() + kGap - column.name - 1 - extents[i].marks, ' ');
    }
    end_line(text);
  }
  return text;
}

std::string filled(std::string_view text, std::size_t indent, std::size_t width) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::string lines;
  std::size_t column = 0;
  for (std::size_t start = text.find_first_not_of(kSpaces); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kSpaces, start);
    const std::string word = printable(text.substr(start, end - start));
    if (column != 0 && column + 1 + characters_in(word) >= width) {
      lines += '\n';
      column = 0;
    }
    const std::size_t spaces = column == 0 ? indent : 1;
    lines.append(spaces, ' ').append(word);
    column += spaces + characters_in(word);
    start = text.find_first_not_of(kSpaces, end);
  }
  return lines.empty() ? lines : lines + '\n';
}

std::string indented_lines(std::string_view text, std::size_t indent) {
  std::string lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.append(indent, ' ');
    for (const std::string_view part : split(line, '\t')) lines.append(printable(part)).append(kGap, ' ');
    end_line(lines);
  }
  return lines;
}

}  // namespace muster::modules::listing
