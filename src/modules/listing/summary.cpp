#include "modules/listing/summary.h"

#include "base/text.h"

namespace muster::modules::listing {

std::string_view Summary::whatis_for(std::string_view key) const {
  for (const std::string& line : whatis) {
    const auto [name, rest] = cut(line, ':');
    if (rest && equals_ignoring_case(trim(name), key)) return trim(*rest);
  }
  return {};
}

}  // namespace muster::modules::listing
