#pragma once

#include <tuple>

#include "wire/visit_messages.h"

namespace muster::launch {

// A login enters the job that its user has chosen, or else the newest.
[[nodiscard]] inline bool is_preferred(const wire::JobHere& a, const wire::JobHere& b) {
  return std::tuple(a.chosen, a.started, a.attempt) > std::tuple(b.chosen, b.started, b.attempt);
}

}  // namespace muster::launch
