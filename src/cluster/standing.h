#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

// Anyone may ask about anyone, but only the user and admins see open requests, and the reasons for grants.
[[nodiscard]] Result<Standing> standing_of(const Core& core, const Caller& caller, const GetStanding& query);

}  // namespace muster::cluster
