#pragma once

#include <functional>

namespace muster::web {

// For a program that has a thread for each connection. Call it before the first.
void prepare_for_threads();

// On a thread that nobody joins. If none can be had it gives false, and `work` is destroyed without running.
bool run_detached(std::move_only_function<void()> work);

}  // namespace muster::web
