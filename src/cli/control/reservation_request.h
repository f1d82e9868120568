#pragma once

#include "cli/common/command.h"
#include "model/policy_requests.h"
#include "model/queries.h"

namespace muster::cli {

// Whether the words after create, update or delete are about a reservation, and not a job that names one.
[[nodiscard]] bool is_about_reservation(Arguments words);

// Reads "reservation StartTime=now Duration=60 Nodes=n1 Users=ana". An update starts from the one in `cluster`.
[[nodiscard]] Result<ChangeReservation> parse_reservation_request(ReservationVerb verb, Arguments words,
                                                                  const ClusterView& cluster);

}  // namespace muster::cli
