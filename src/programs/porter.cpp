// muster-porter: checks the portal's logins for musterd, and starts and ends their workers.

#include "porter/porter.h"

#include <unistd.h>

#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/version.h"
#include "launch/descriptors.h"
#include "trust/secrets.h"
#include "wire/socket.h"

// The argument is the cluster's folder.
int main(int argc, char** argv) {
  using namespace muster;
  if (argc != 2 || ::getsid(0) != ::getpid() || !wire::peer_of(STDOUT_FILENO)) {
    (void)write_all(
        STDERR_FILENO,
        fmt::format("muster-porter {}: musterd starts this program; to run the portal, use `muster web`\n", version()));
    return 2;
  }
  Fd daemon = launch::duplicate(STDOUT_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGCHLD, SIG_IGN);
  (void)trust::digest("");  // OpenSSL sets up its tables once here, and not again in each login's process.
  wire::EventLoop loop;
  const porter::Porter porter(loop, wire::Home{argv[1]}, std::move(daemon));
  loop.run();
}
