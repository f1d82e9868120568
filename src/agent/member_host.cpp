#include "agent/member_host.h"

#include "network/tcp.h"

namespace muster::agent {

MemberHost::MemberHost(wire::EventLoop& loop, const wire::Home& home, network::Uplink uplink)
    : uplink_(std::move(uplink)), incoming_streams_(loop, home) {}

Result<std::unique_ptr<MemberHost>> MemberHost::start(wire::EventLoop& loop, const wire::Home& home) {
  MUSTER_ASSIGN(network::Uplink loaded, network::Uplink::load(home));
  auto host = std::make_unique<MemberHost>(loop, home, std::move(loaded));
  network::Uplink& uplink = host->uplink_;
  // First, since its lock guards the sockets.
  MUSTER_ASSIGN(host->agent_, Agent::start(loop, home, uplink.membership().name, &uplink));
  if (uplink.membership().role == Role::kCompute) {
    MUSTER_ASSIGN(Fd socket, network::listen_on(uplink.membership().port));
    const auto admit = [&gate = host->incoming_streams_](network::Caller caller) { gate.admit(std::move(caller)); };
    host->listener_ = std::make_unique<network::Listener>(loop, std::move(socket), uplink.context(), admit);
  }
  MUSTER_ASSIGN(host->outgoing_streams_,
                network::relay_streams(loop, home, uplink.context(), [&uplink] { return uplink.controller(); }));
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(home.socket()));
  // Compute hosts are many, and their commands come in bursts.
  const Seconds keep = uplink.membership().role == Role::kLogin ? network::UsedConnections::kLongestKept : Seconds{5};
  host->commands_.emplace(loop, std::move(listener), uplink.finder(), uplink.context(),
                          network::CommandRelay::Settings{.keep_connections = keep});
  uplink.finder().follow(loop, uplink.context());
  return host;
}

}  // namespace muster::agent
