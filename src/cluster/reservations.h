#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

// The reservations that scontrol makes. Those of muster.toml come and go with the file.
namespace muster::cluster {

[[nodiscard]] Result<ReservationChanged> change_reservation(Core& core, const Caller& caller,
                                                            const ChangeReservation& request);

// Of what a new muster.toml has done to them.
[[nodiscard]] std::vector<std::string> reservation_warnings(const Core& core);

// Jobs that still wait for one go on waiting, until they are given another or none.
void forget_ended_reservations(Core& core);

}  // namespace muster::cluster
