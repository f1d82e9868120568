#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

[[nodiscard]] Result<ReservationChanged> change_reservation(Core& core, const Caller& caller,
                                                            const ChangeReservation& request);

}  // namespace muster::cluster
