#include "modules/listing/summary.h"

#include "base/text.h"

namespace muster::modules::listing {

std::vector<std::string_view> Summary::whatis_lines() const {
  std::vector<std::string_view> lines = split(whatis, '\0');
  if (!lines.empty()) lines.pop_back();
  return lines;
}

std::string_view Summary::whatis_for(std::string_view key) const {
  for (const std::string_view line : whatis_lines()) {
    const auto [name, rest] = cut(line, ':');
    if (rest && equals_ignoring_case(trim(name), key)) return trim(*rest);
  }
  return {};
}

}  // namespace muster::modules::listing
