#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

// TCP sockets, all non-blocking and closed on exec. The kernel ends one whose other end has been silent for a while.
namespace muster::network {

// On every address, of both families. Port 0 takes any that is free.
[[nodiscard]] Result<Fd> listen_on(std::uint16_t port);
[[nodiscard]] Result<Fd> listen_on(const std::string& address, std::uint16_t port);  // On one IP address.
[[nodiscard]] std::uint16_t port_of(int listener);

// Takes an IP address. The socket becomes writable once it is connected or has failed.
[[nodiscard]] Result<Fd> begin_connecting(const std::string& address, std::uint16_t port);
[[nodiscard]] Result<> check_connected(int socket);

// Ends the connection if what is sent goes unacknowledged for some seconds. That includes time in which the other
// end takes nothing, so it is not for a socket whose reader may pause.
void limit_silence(int socket);

// For such a socket: how what has been sent is faring.
enum class Delivery : std::uint8_t { kDone, kUnderWay, kFailed };
[[nodiscard]] Delivery delivery_on(int socket);

[[nodiscard]] std::string address_of_peer(int socket);

[[nodiscard]] bool is_ip_address(const std::string& address);
[[nodiscard]] bool is_loopback(std::string_view address);

// The IP addresses of a name. This may wait for a name server.
[[nodiscard]] Result<std::vector<std::string>> look_up(const std::string& name);

// Those at which other machines may reach this one.
[[nodiscard]] std::vector<std::string> own_addresses();

// The first few of those, and this machine's name.
[[nodiscard]] std::vector<std::string> usual_addresses();

}  // namespace muster::network
