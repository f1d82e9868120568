#pragma once

#include <string>

#include "base/result.h"

namespace muster::ssh {

// Joins the standard streams to a server of the caller's own, at a port of localhost or at a socket's path. It returns
// when the server hangs up, and the process must then exit without more ado.
[[nodiscard]] Result<> carry_connection(const std::string& target);

}  // namespace muster::ssh
