#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "base/time.h"

namespace muster {

// "1 GPU", "4 GPUs"
[[nodiscard]] std::string counted(std::integral auto count, std::string_view noun) {
  return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

// "2 days", "1 hour 30 minutes": the largest two units.
[[nodiscard]] std::string in_words(Seconds span);

}  // namespace muster
