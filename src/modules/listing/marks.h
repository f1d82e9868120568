#pragma once

#include <string_view>

namespace muster::modules::listing {

// What stands in brackets after a module's name, and its line in the legend.
struct Mark {
  std::string_view letter;
  std::string_view meaning;
  auto operator<=>(const Mark&) const = default;
};

inline constexpr Mark kDefaultMark{"D", "Default Module"};
inline constexpr Mark kExtensionMark{"E", "Extension, which comes with another module"};
inline constexpr Mark kHiddenMark{"H", "Hidden Module"};
inline constexpr Mark kLoadedMark{"L", "Module is loaded"};

// For a value of add_property(). One of a site's own stands for itself, with no meaning.
[[nodiscard]] Mark mark_for_property(std::string_view value);

}  // namespace muster::modules::listing
