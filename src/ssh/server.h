#pragma once

#include <span>
#include <string>

#include "base/result.h"

namespace muster::ssh {

// Runs OpenSSH's server as the caller, for the one connection on the standard streams, and returns its exit status.
// The supervisor has put the host key, the user's keys and the job's variables in the environment.
[[nodiscard]] Result<int> serve_connection();

// The line of sshd_config that gives each session these, as "NAME=value".
[[nodiscard]] std::string set_env_line(std::span<const std::string> variables);

}  // namespace muster::ssh
