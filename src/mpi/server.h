#pragma once

#include "base/fd.h"
#include "base/result.h"

namespace muster::mpi {

// Serves PMIx to one step's tasks on this host, until the supervisor at the other end of the socket hangs up.
[[nodiscard]] Result<> serve(Fd supervisor);

}  // namespace muster::mpi
