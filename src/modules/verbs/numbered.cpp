#include "modules/verbs/numbered.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::modules {
namespace {

std::vector<std::size_t> column_widths(const std::vector<std::string>& cells, std::size_t rows) {
  std::vector<std::size_t> widths((cells.size() + rows - 1) / rows);
  for (std::size_t i = 0; i < cells.size(); ++i) widths[i / rows] = std::max(widths[i / rows], cells[i].size() + 1);
  return widths;
}

}  // namespace

std::string numbered(std::span<const std::string> items, std::size_t width) {
  std::vector<std::string> cells;
  const std::size_t digits = std::to_string(items.size()).size();
  for (const std::string& item : items)
    cells.push_back(fmt::format("  {:>{}}) {}", cells.size() + 1, digits, printable(item)));

  std::size_t rows = 1;
  std::vector<std::size_t> widths = column_widths(cells, rows);
  while (rows < cells.size() && std::reduce(widths.begin(), widths.end()) > width)
    widths = column_widths(cells, ++rows);

  std::string text;
  for (std::size_t row = 0; row < std::min(rows, cells.size()); ++row) {
    for (std::size_t i = row; i < cells.size(); i += rows) {
      text += i + rows < cells.size() ? fmt::format("{:<{}}", cells[i], widths[i / rows]) : cells[i] + '\n';
    }
  }
  return text;
}

}  // namespace muster::modules
