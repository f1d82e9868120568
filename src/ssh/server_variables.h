#pragma once

namespace muster::ssh {

// In the environment of a job's own sshd: the path of muster-ssh, for muster-ports.so.
inline constexpr const char* kHelperVariable = "MUSTER_SSH_HELPER";

}  // namespace muster::ssh
