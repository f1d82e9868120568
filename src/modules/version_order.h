#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace muster::modules {

// Text that sorts as Lmod sorts versions: 2.4dev1 < 2.4a1 < 2.4rc1 < 2.4 < 2.4-1 < 2.4.1 < 2.10.
// Modulefiles see it through convertToCanonical().
[[nodiscard]] std::string version_key(std::string_view version);

// 1.0 and 1.0.0 are equivalent.
[[nodiscard]] std::weak_ordering compare_versions(std::string_view a, std::string_view b);

// Whether `start` is `version` or a whole-part beginning of it: 1 and 1.10 begin 1.10.1, but 1.1 does not.
[[nodiscard]] bool begins_version(std::string_view start, std::string_view version);

}  // namespace muster::modules
