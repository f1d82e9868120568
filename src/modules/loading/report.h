#pragma once

#include <span>

#include "modules/session.h"

namespace muster::modules {

// Tells the user what has happened to modules that were loaded before: new versions, reloads, lost dependencies.
void report_changes(std::span<const Loaded> before, Session& session);

}  // namespace muster::modules
