#pragma once

#include "base/result.h"

namespace muster::ssh {

// Runs OpenSSH's server as the caller, for the one connection on the standard streams, and returns its exit status.
// The supervisor has put the host key, the user's keys and the job's variables in the environment.
[[nodiscard]] Result<int> serve_connection();

}  // namespace muster::ssh
