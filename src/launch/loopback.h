#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

// Blocking TCP sockets on localhost, which is 127.0.0.1 and, where the host has it, ::1. All users of a host share
// those, so these functions deal only with sockets of the caller's own.
namespace muster::launch {

// Errc::kBusy if the port is taken.
[[nodiscard]] Result<std::vector<Fd>> listen_on_loopback(std::uint16_t port);

// Errc::kDenied for a connection that another user has made.
[[nodiscard]] Result<Fd> accept_own(int listener);

[[nodiscard]] Result<Fd> connect_to_own(std::uint16_t port);

// Errc::kDenied if another person listens there. The host's services, under system accounts, are for everyone.
[[nodiscard]] Result<> check_port_is_not_anothers(const std::string& address, std::uint16_t port);

}  // namespace muster::launch
