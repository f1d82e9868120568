#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "modules/session.h"

namespace muster::modules {

struct LoadStep {
  Module module;
  std::string pulled_by{};  // Empty if the user asked for it.
};

// Loads those of the modules that are not loaded, in this order and without any that their modulefiles ask for.
[[nodiscard]] Result<> load_exactly(Session& session, std::span<const LoadStep> steps);

[[nodiscard]] bool is_loaded_from_its_file(const Session& session, const Module& module);

}  // namespace muster::modules
