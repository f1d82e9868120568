#include "network/tcp.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include <fmt/core.h>

#include "base/system.h"
#include "model/config_entry.h"

namespace muster::network {
namespace {

constexpr int kQuietSeconds = 5;
constexpr int kProbeSeconds = 2;
constexpr int kProbes = 3;
constexpr int kUnansweredMilliseconds = 10'000;

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<AddressList> resolve(const std::string& name, std::uint16_t port, int flags) {
  const addrinfo wanted{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int failure = ::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &wanted, &found);
  if (failure != 0) return fail(Errc::kUnreachable, ::gai_strerror(failure));
  return AddressList(found, ::freeaddrinfo);
}

std::string spell(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  constexpr std::string_view kMapped = "::ffff:";
  const std::string_view spelt(text.data());
  return std::string(spelt.starts_with(kMapped) ? spelt.substr(kMapped.size()) : spelt);
}

void set(int socket, int level, int option, int value) { ::setsockopt(socket, level, option, &value, sizeof value); }

// Accepted sockets inherit these from their listener.
Fd new_socket(int family) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return socket;
  set(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, kQuietSeconds);
  set(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
  set(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  return socket;
}

Result<Fd> listen_with(Fd socket, const addrinfo& address, std::uint16_t port) {
  set(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (::bind(socket.get(), address.ai_addr, address.ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno(fmt::format("cannot listen on port {}", port), "stop what uses that port, or choose another");
  }
  return socket;
}

std::unexpected<Error> unreachable(int error) { return fail(Errc::kUnreachable, std::strerror(error)); }

}  // namespace

Result<Fd> listen_on(std::uint16_t port) {
  Fd socket = new_socket(AF_INET6);
  MUSTER_ASSIGN(const AddressList any, resolve(socket ? "::" : "0.0.0.0", port, AI_NUMERICHOST));
  if (socket) {
    set(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  } else {
    socket = new_socket(AF_INET);
  }
  return listen_with(std::move(socket), *any, port);
}

Result<Fd> listen_on(const std::string& address, std::uint16_t port) {
  MUSTER_ASSIGN(const AddressList own, resolve(address, port, AI_NUMERICHOST));
  return listen_with(new_socket(own->ai_family), *own, port);
}

std::uint16_t port_of(int listener) {
  sockaddr_in6 address{};  // The port is in the same place in both families.
  socklen_t size = sizeof address;
  ::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Result<Fd> begin_connecting(const std::string& address, std::uint16_t port) {
  MUSTER_ASSIGN(const AddressList target, resolve(address, port, AI_NUMERICHOST));
  Fd socket = new_socket(target->ai_family);
  if (!socket) return unreachable(errno);
  limit_silence(socket.get());
  if (::connect(socket.get(), target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS)
    return unreachable(errno);
  return socket;
}

Result<> check_connected(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return unreachable(error);
  return {};
}

void limit_silence(int socket) { set(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, kUnansweredMilliseconds); }

Delivery delivery_on(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  int waiting = 0;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  ::ioctl(socket, TIOCOUTQ, &waiting);
  const bool unanswered =
      (info.tcpi_retransmits > 1 || info.tcpi_probes > 1) && info.tcpi_last_ack_recv > kUnansweredMilliseconds;
  if (unanswered || info.tcpi_state == TCP_CLOSE) return Delivery::kFailed;
  return waiting > 0 ? Delivery::kUnderWay : Delivery::kDone;
}

std::string address_of_peer(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return ::getpeername(socket, address, &size) == 0 ? spell(address, size) : "an unknown address";
}

bool is_ip_address(const std::string& address) { return resolve(address, 0, AI_NUMERICHOST).has_value(); }
bool is_loopback(std::string_view address) { return address.starts_with("127.") || address == "::1"; }

Result<std::vector<std::string>> look_up(const std::string& name) {
  MUSTER_ASSIGN(const AddressList found, resolve(name, 0, 0));
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(spell(entry->ai_addr, entry->ai_addrlen));
  }
  return addresses;
}

std::vector<std::string> own_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<std::string> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    // A bridge for containers or guests has the same address on every machine.
    const std::string_view name(entry->ifa_name);
    const bool private_bridge = name.starts_with("docker") || name.starts_with("virbr") || name.starts_with("podman");
    const bool usable = (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP && !private_bridge;
    if (usable && entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET) {
      addresses.push_back(spell(entry->ifa_addr, sizeof(sockaddr_in)));
    }
  }
  return addresses;
}

std::vector<std::string> usual_addresses() {
  constexpr std::size_t kMost = 3;  // Each lengthens the token.
  std::vector<std::string> addresses = own_addresses();
  addresses.resize(std::min(addresses.size(), kMost));
  if (const std::string name = this_host_name(); is_address(name)) addresses.push_back(name);
  return addresses;
}

}  // namespace muster::network
