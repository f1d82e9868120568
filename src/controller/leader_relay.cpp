#include "controller/leader_relay.h"

#include "base/files.h"
#include "controller/own_files.h"
#include "network/streams.h"

namespace muster::controller {

LeaderRelay::LeaderRelay(const wire::Home& home, Fd lock, const Seat& seat, trust::TlsContext context)
    : lock_(std::move(lock)),
      context_(std::move(context)),
      finder_(home.leadership(), {.addresses = {"127.0.0.1"}, .port = seat.port}, seat.name) {}

Result<std::unique_ptr<LeaderRelay>> LeaderRelay::start(wire::EventLoop& loop, const wire::Home& home,
                                                        const Config& config) {
  Result<Fd> lock = lock_file(home.relay_lock());
  // A controller that was started before `muster init` has the socket, and not that lock.
  if (lock && wire::connect_to(home.socket())) lock = fail(Errc::kBusy, "its socket is in use");
  if (!lock && lock.error().code == Errc::kBusy) {
    return fail(Errc::kBusy, "another controller is already running on this folder: " + lock.error().cause,
                "stop it with `muster down`, or choose another MUSTER_HOME");
  }
  MUSTER_ASSIGN(Fd held, std::move(lock));
  MUSTER_ASSIGN(const Seat seat, load_own_seat(home, config));
  MUSTER_ASSIGN(trust::TlsContext context, load_controller_context(home));
  if (!path_exists(home.leadership())) MUSTER_TRY(network::save_leadership(home.leadership(), {}));
  auto relay = std::make_unique<LeaderRelay>(home, std::move(held), seat, std::move(context));
  network::LeaderFinder& finder = relay->finder_;
  finder.follow(loop, relay->context_);
  MUSTER_ASSIGN(relay->streams_,
                network::relay_streams(loop, home, relay->context_, [&finder] { return finder.destination(); }));
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(home.socket()));
  relay->commands_.emplace(loop, std::move(listener), finder, relay->context_,
                           network::CommandRelay::Settings{.keep_connections = network::UsedConnections::kLongestKept,
                                                           .controller = seat.name});
  return relay;
}

}  // namespace muster::controller
