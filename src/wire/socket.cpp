#include "wire/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::wire {
namespace {

struct Address {
  sockaddr_un name{.sun_family = AF_UNIX};
  Fd folder;  // Keeps a shortened name valid.

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

Result<Address> address_of(std::string path) {
  Address address;
  constexpr std::size_t kRoom = sizeof address.name.sun_path - 1;
  if (path.size() > kRoom) {
    MUSTER_ASSIGN(address.folder, open_file(parent_of(path), O_PATH | O_DIRECTORY));
    path = fmt::format("/proc/self/fd/{}/{}", address.folder.get(), base_name(path));
  }
  path.copy(&address.name.sun_path[0], kRoom);
  return address;
}

Fd new_socket() { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

}  // namespace

Result<Fd> listen_at(const std::string& path, mode_t mode) {
  MUSTER_ASSIGN(const Address address, address_of(path));
  Fd socket = new_socket();
  ::unlink(path.c_str());
  if (!socket || ::bind(socket.get(), address.get(), sizeof address.name) != 0 || ::chmod(path.c_str(), mode) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno(fmt::format("cannot listen at {}", in_quotes(path)));
  }
  return socket;
}

Result<Fd> listen_for_users(const std::string& path) { return listen_at(path, ::geteuid() == 0 ? 0666 : 0600); }

Result<Fd> connect_to(const std::string& path) {
  MUSTER_ASSIGN(const Address address, address_of(path));
  Fd socket = new_socket();
  if (socket && ::connect(socket.get(), address.get(), sizeof address.name) == 0) return socket;
  const bool refused = errno == ECONNREFUSED || errno == EAGAIN;
  auto failure = fail_errno(fmt::format("cannot connect to {}", in_quotes(path)));
  if (refused) failure.error().code = Errc::kUnreachable;
  return failure;
}

Fd accept_from(int listener) { return Fd(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); }

Result<Peer> peer_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    return fail_errno("cannot identify the caller");
  }
  return Peer{.uid = credentials.uid, .gid = credentials.gid, .pid = credentials.pid};
}

}  // namespace muster::wire
