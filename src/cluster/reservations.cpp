#include "cluster/reservations.h"

namespace muster::cluster {

Result<ReservationChanged> change_reservation(Core& /*core*/, const Caller& /*caller*/,
                                              const ChangeReservation& /*request*/) {
  return fail(Errc::kBadValue, "not built yet");
}

}  // namespace muster::cluster
