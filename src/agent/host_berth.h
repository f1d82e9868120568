#pragma once

#include <memory>

#include "agent/allotments.h"
#include "agent/berth.h"
#include "agent/host_folder.h"
#include "agent/identity_cache.h"

namespace muster::agent {

// An attempt's berth on this machine.
[[nodiscard]] std::unique_ptr<Berth> make_berth(const HostFolder& folder, SupervisorPool& supervisors,
                                                IdentityCache& identities, Allotments& allotments, AttemptKey key);

}  // namespace muster::agent
