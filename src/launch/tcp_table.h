#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

// Whose a TCP socket on this host is. Unlike a Unix socket, it cannot be asked.
namespace muster::launch {

struct TcpSocket {
  std::uint16_t port{};
  std::uint16_t far_port{};  // Zero for one that listens.
  Uid owner{};
  bool operator==(const TcpSocket&) const = default;
};

// Those that a program holds open, and that can be on a connection through the loopback address.
[[nodiscard]] std::vector<TcpSocket> loopback_sockets();

// The same from the text of /proc/net/tcp or tcp6.
[[nodiscard]] std::vector<TcpSocket> parse_loopback_sockets(std::string_view table);

// Those that could answer a call to this address of the host, which is in numbers.
[[nodiscard]] std::vector<TcpSocket> listeners_at(const std::string& address, std::uint16_t port);

}  // namespace muster::launch
