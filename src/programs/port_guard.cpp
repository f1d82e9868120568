// muster-ports.so: preloaded into a job's own sshd, so that `ssh -L` and `-D` do not lead into another user's job.
//
// sshd can allow forwards by address, but not by who listens there. So each connection to this host is first put to
// muster-ssh, which knows.

#include <dlfcn.h>
#include <netdb.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/fd.h"
#include "ssh/server_variables.h"

namespace muster {
namespace {

// This host's addresses are those that can be bound.
bool is_this_hosts(const sockaddr* address, socklen_t size) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return false;
  union {
    sockaddr any;
    sockaddr_in6 six;  // The port is at the same place in IPv4.
  } copy{.six = {}};
  size = std::min<socklen_t>(size, sizeof copy);
  std::memcpy(&copy, address, size);
  copy.six.sin6_port = 0;
  const Fd probe(::socket(address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return !probe || ::bind(probe.get(), &copy.any, size) == 0 || errno != EADDRNOTAVAIL;
}

bool may_forward_to(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return false;
  std::ranges::replace(host, '%', '\0');                  // An interface may follow.
  const char* named = std::getenv(ssh::kHelperVariable);  // NOLINT(concurrency-mt-unsafe): sshd has one thread.
  std::string helper = named != nullptr ? named : "";
  std::string verb = "check-port";
  std::array<char*, 5> arguments{helper.data(), verb.data(), host.data(), port.data(), nullptr};
  pid_t child = 0;
  if (::posix_spawn(&child, helper.c_str(), nullptr, nullptr, arguments.data(), &arguments.back()) != 0) return false;
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace
}  // namespace muster

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int connect(int socket, const sockaddr* address, socklen_t size) {
  if (muster::is_this_hosts(address, size) && !muster::may_forward_to(address, size)) {
    errno = EACCES;
    return -1;
  }
  // NOLINTNEXTLINE(*-reinterpret-cast)
  return reinterpret_cast<decltype(&connect)>(::dlsym(RTLD_NEXT, "connect"))(socket, address, size);
}
