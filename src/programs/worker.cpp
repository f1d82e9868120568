// muster-worker: answers the portal's requests for one login or token, as that user.

#include "web/worker/worker.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/log.h"
#include "base/version.h"
#include "cli/admin/time_form.h"
#include "login/protocol.h"
#include "login/web_process.h"
#include "web/http/threads.h"
#include "web/worker/child.h"
#include "wire/socket.h"

namespace muster::web {
namespace {

Result<Worker> describe_worker() {
  const std::optional<Account> account = find_account(::geteuid());
  if (!account) return fail(Errc::kNotFound, "this host does not know your account", "tell an admin");
  MUSTER_ASSIGN(wire::Home home, wire::Home::in_use());
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, wire::kConnectPatience));
  MUSTER_ASSIGN(PortalSettings settings, login::fetch_settings(client));
  return Worker{.account = *account, .home = std::move(home), .settings = std::move(settings)};
}

// Each message from muster-web brings one connection.
[[noreturn]] void serve(const Handler& handler, bool only_once) {
  ::fcntl(login::kWorkerSocket, F_SETFD, FD_CLOEXEC);
  wire::FrameStream front{Fd(login::kWorkerSocket)};
  front.accept_descriptors();
  while (front.receive(std::nullopt)) {
    Fd socket = front.take_descriptor();
    if (!socket) continue;
    auto answer = [&handler, connection = Connection(Stream(std::move(socket)))]() mutable {
      serve_connection(connection, handler);
    };
    if (only_once) {
      answer();
      break;
    }
    run_detached(std::move(answer));
  }
  std::_Exit(0);  // Other threads still run. musterd ends what they have started.
}

}  // namespace
}  // namespace muster::web

int main() {
  using namespace muster;
  using namespace muster::web;
  if (!wire::peer_of(login::kWorkerSocket)) {
    log("muster-worker {}: musterd starts this program; to start the portal, run `muster web`", version());
    return 2;
  }
  cli::use_rfc3339_times();
  prepare_for_threads();
  raise_descriptor_limit();
  const Result<Worker> worker = describe_worker();
  // The request that has started it is told why, and the next gets another worker.
  if (!worker) serve([&worker](Exchange&) -> Result<> { return std::unexpected(worker.error()); }, true);
  const Routes routes = worker_routes(*worker);
  serve([&routes](Exchange& exchange) { return routes.handle(exchange); }, false);
}
