#include "ssh/connection.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "launch/loopback.h"
#include "wire/socket.h"

namespace muster::ssh {
namespace {

Result<Fd> connect_to_own_socket(const std::string& path) {
  MUSTER_ASSIGN(Fd socket, wire::connect_to(path));
  MUSTER_ASSIGN(const wire::Peer server, wire::peer_of(socket.get()));
  if (server.uid != ::geteuid())
    return fail(Errc::kDenied, "Access/permission denied: " + in_quotes(path) + " is another user's");
  ::fcntl(socket.get(), F_SETFL, 0);
  return socket;
}

void copy_until_end(int from, int to) {
  std::vector<char> block(262'144);
  for (ssize_t count = 0; (count = ::read(from, block.data(), block.size())) > 0;) {
    if (!write_all(to, {block.data(), static_cast<std::size_t>(count)})) return;
  }
}

}  // namespace

Result<> carry_connection(const std::string& target) {
  const auto port = parse_unsigned(target, UINT16_MAX);
  MUSTER_ASSIGN(Fd connection,
                port ? launch::connect_to_own(static_cast<std::uint16_t>(*port)) : connect_to_own_socket(target));
  const int socket = connection.release();
  std::signal(SIGPIPE, SIG_IGN);  // A server may answer before it has read everything.
  std::thread([socket] {
    copy_until_end(STDIN_FILENO, socket);
    ::shutdown(socket, SHUT_WR);
  }).detach();
  copy_until_end(socket, STDOUT_FILENO);
  return {};
}

}  // namespace muster::ssh
