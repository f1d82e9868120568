#include "launch/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/system.h"
#include "launch/tcp_table.h"

namespace muster::launch {
namespace {

// The port is at the same place in both.
union InetAddress {
  sockaddr any;
  sockaddr_in four;
  sockaddr_in6 six;
};

InetAddress loopback_address(int family, std::uint16_t port) {
  InetAddress address{.six = {}};
  if (family == AF_INET) {
    address.four = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  } else {
    address.six = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  }
  return address;
}

void switch_on(const Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

std::vector<Uid> owners_of(std::uint16_t port, std::uint16_t far_port) {
  std::vector<Uid> owners;
  for (const TcpSocket& socket : loopback_sockets()) {
    if (socket.port == port && socket.far_port == far_port) owners.push_back(socket.owner);
  }
  return owners;
}

bool is_someone_else(Uid owner) { return owner != ::geteuid(); }

// The second range is systemd's for DynamicUser, up to `nobody`.
bool is_system_account(Uid uid) { return uid < 1000 || (uid >= 61'184 && uid <= 65'534); }

std::unexpected<Error> refuse_port(std::uint16_t port) {
  return fail(Errc::kDenied,
              fmt::format("Access/permission denied: port {} on {} is another user's", port, this_host_name()),
              "start your server on another port");
}

}  // namespace

Result<std::vector<Fd>> listen_on_loopback(std::uint16_t port) {
  std::vector<Fd> listeners;
  for (const int family : {AF_INET, AF_INET6}) {
    Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const InetAddress address = loopback_address(family, port);
    if (socket) switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
    if (socket && ::bind(socket.get(), &address.any, sizeof address) == 0 && ::listen(socket.get(), SOMAXCONN) == 0) {
      listeners.push_back(std::move(socket));
    } else if (errno == EADDRINUSE) {
      return fail(Errc::kBusy, fmt::format("port {} is in use on {}", port, this_host_name()), "choose another");
    } else if (family == AF_INET) {
      return fail_errno(fmt::format("cannot listen on port {}", port), "choose one above 1023");
    }
  }
  return listeners;
}

Result<Fd> accept_own(int listener) {
  InetAddress peer{.six = {}};
  InetAddress own{.six = {}};
  socklen_t peer_size = sizeof peer;
  socklen_t own_size = sizeof own;
  Fd connection(::accept4(listener, &peer.any, &peer_size, SOCK_CLOEXEC));
  if (!connection || ::getsockname(connection.get(), &own.any, &own_size) != 0)
    return fail_errno("cannot take a connection");
  const std::vector<Uid> owners = owners_of(ntohs(peer.four.sin_port), ntohs(own.four.sin_port));
  if (owners.empty()) return fail(Errc::kEnded, "a connection was closed before its owner could be told");
  if (const auto other = std::ranges::find_if(owners, is_someone_else); other != owners.end())
    return fail(Errc::kDenied, fmt::format("a connection of {} was refused", user_name(*other)));
  switch_on(connection, IPPROTO_TCP, TCP_NODELAY);
  return connection;
}

Result<Fd> connect_to_own(std::uint16_t port) {
  Result<Fd> failure =
      fail(Errc::kNotFound, fmt::format("nothing listens on localhost:{} on {}", port, this_host_name()),
           "start the server in the job, on 127.0.0.1 or on all addresses");
  for (const int family : {AF_INET, AF_INET6}) {
    const std::vector<TcpSocket> listeners = listeners_at(family == AF_INET ? "127.0.0.1" : "::1", port);
    if (listeners.empty()) continue;
    if (std::ranges::any_of(listeners, is_someone_else, &TcpSocket::owner)) return refuse_port(port);
    Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const InetAddress address = loopback_address(family, port);
    if (socket && ::connect(socket.get(), &address.any, sizeof address) == 0) {
      switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
      return socket;
    }
    failure = fail_errno(fmt::format("cannot connect to localhost:{} on {}", port, this_host_name()));
  }
  return failure;
}

Result<> check_port_is_not_anothers(const std::string& address, std::uint16_t port) {
  const auto is_another_person = [](Uid owner) { return is_someone_else(owner) && !is_system_account(owner); };
  if (std::ranges::any_of(listeners_at(address, port), is_another_person, &TcpSocket::owner)) return refuse_port(port);
  return {};
}

}  // namespace muster::launch
