#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

[[nodiscard]] Result<Standing> standing_of(const Core& core, const Caller& caller, const GetStanding& query);

}  // namespace muster::cluster
