#pragma once

#include <functional>
#include <string>

#include "base/result.h"

namespace muster::pilots {

// The life of a pilot on its node. It runs `agent` in a child process, with MUSTER_HOME set, until the site ends the
// pilot or the controller has stayed away. Then it kills every job and removes its files there.
[[nodiscard]] Result<> keep_pilot(const std::string& kit_folder, const std::function<Result<>()>& agent);

}  // namespace muster::pilots
