#include "modules/listing/marks.h"

#include <array>
#include <utility>

namespace muster::modules::listing {

Mark mark_for_property(std::string_view value) {
  static constexpr auto kKnown = std::to_array<std::pair<std::string_view, Mark>>({
      {"sticky", {"S", "Module is Sticky: only --force unloads it"}},
      {"experimental", {"E", "Experimental"}},
      {"testing", {"T", "Testing"}},
      {"obsolete", {"O", "Obsolete"}},
      {"gpu", {"g", "built for GPU"}},
      {"mic", {"m", "built for MIC"}},
      {"offload", {"o", "built to offload to MIC"}},
  });
  for (const auto& [name, mark] : kKnown) {
    if (name == value) return mark;
  }
  return {value, ""};
}

}  // namespace muster::modules::listing
