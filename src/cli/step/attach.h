#pragma once

#include <functional>
#include <vector>

#include "cli/step/host_link.h"

namespace muster::cli {

// Calls until each host has attached its link. It waits out agents that are restarting, and asks `give_up` now and then
// meanwhile. `action` leads an error.
[[nodiscard]] Result<> attach_links(std::vector<HostLink>& links, std::string_view action,
                                    const std::function<bool()>& give_up);

// That, for each host of the step, in the allocation's order. The links are ready for StartTasks.
[[nodiscard]] Result<std::vector<HostLink>> attach_to_hosts(const StepCreated& created,
                                                            const std::function<bool()>& give_up);

}  // namespace muster::cli
