#pragma once

#include <memory>

#include "controller/controller.h"

namespace muster::controller {

// A controller on PostgreSQL. It stands by until it wins the lease, leads for as long as it holds that and its commits
// succeed, and then stands by again. The caller holds the folder's lock.
[[nodiscard]] Result<std::unique_ptr<Controller>> start_candidate(wire::EventLoop& loop, const wire::Home& home,
                                                                  Config config, Controller::ConfigHandler on_reload,
                                                                  Provisions provisions);

}  // namespace muster::controller
