#pragma once

#include <string>

#include "base/time.h"

namespace muster {

// "2 days", "1 hour 30 minutes": the largest two units.
[[nodiscard]] std::string in_words(Seconds span);

}  // namespace muster
