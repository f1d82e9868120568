#pragma once

#include <span>
#include <string>

namespace muster::modules {

// "  1) a   3) c\n  2) b\n": down as many columns as fit.
[[nodiscard]] std::string numbered(std::span<const std::string> items, std::size_t width);

}  // namespace muster::modules
