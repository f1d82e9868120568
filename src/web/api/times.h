#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

namespace muster::web::api {

// "2027-01-20T08:00:00Z" or "2027-01-20T09:00:00.250+01:00", to the second. None for any other spelling.
[[nodiscard]] std::optional<TimePoint> parse_rfc3339(std::string_view text);

}  // namespace muster::web::api
