#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

// Anyone may ask about anyone, but only the user and admins see open requests, and the reasons for grants.
// `payers` are the others among whom the shares are divided, beside those who have jobs or usage.
[[nodiscard]] Result<Standing> standing_of(const Core& core, const Caller& caller, const GetStanding& query,
                                           std::vector<Payer> payers = {});

}  // namespace muster::cluster
