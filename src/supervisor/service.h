#pragma once

#include <span>

#include "base/result.h"

namespace muster::supervisor {

// Whether this process has been given what an agent gives its supervisors.
[[nodiscard]] bool was_started_by_agent();

// Supervises the attempts that its agent hands over, one after another, for as long as both are fit to go on.
// `title` is the process's own argument.
[[nodiscard]] Result<> serve_agent(std::span<char> title);

}  // namespace muster::supervisor
