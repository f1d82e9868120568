#pragma once

#include <optional>
#include <string>

#include "cluster/core.h"
#include "controller/visitor.h"

namespace muster::controller {

// How the visitor's musterd reaches the agent of `host`. Absent if the two are on one machine.
[[nodiscard]] std::optional<HostRoute> route_to(const cluster::Core& core, const Visitor& visitor,
                                                const std::string& host);

// Notes on which controller's machine the agent runs, since routes must lead there whichever of them leads.
void note_agents_machine(cluster::Core& core, const std::string& host, const ControllerEntry* beside);

}  // namespace muster::controller
