#include "agent/member_host.h"

#include "network/tcp.h"
#include "network/used_connections.h"
#include "wire/client.h"

namespace muster::agent {
namespace {

std::string encode_refusal(Error why) {
  if (why.code == Errc::kUnreachable) {
    why.cause = "Unable to contact slurm controller: " + why.cause;
    why.remedy = "check that it is up, and that the network lets this host reach its port";
  } else {
    why.code = Errc::kDenied;  // To a command, other codes speak of a job.
    why.cause = "Access/permission denied: " + why.cause;
    if (why.remedy.empty()) why.remedy = "an admin can remove this host with `muster hosts remove`, and join it again";
  }
  return wire::encode(wire::Reply{.body = std::move(why)});
}

Result<std::unique_ptr<network::Relay>> relay_commands(wire::EventLoop& loop, const wire::Home& home,
                                                       network::Uplink& uplink) {
  // Compute hosts are many, and their commands come in bursts.
  const auto used = std::make_shared<network::UsedConnections>(
      loop, uplink.membership().role == Role::kLogin ? network::UsedConnections::kLongestKept : Seconds{5});
  const auto call = [&loop, &uplink, used](const wire::Peer& peer, std::string_view, network::Call::Handler on_done) {
    return uplink.call(loop, network::Vouch{.uid = peer.uid, .gid = peer.gid, .reusable = true}, std::move(on_done),
                       used->take());
  };
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(home.socket()));
  // The cause should reach a command before its own patience ends.
  return std::make_unique<network::Relay>(loop, std::move(listener),
                                          network::Relay::Policy{.patience = wire::kConnectPatience - Seconds{2},
                                                                 .call = call,
                                                                 .encode_refusal = encode_refusal,
                                                                 .keep = [used](network::Call::Connection connection) {
                                                                   used->keep(std::move(connection));
                                                                 }});
}

}  // namespace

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
  MUSTER_ASSIGN(host->commands_, relay_commands(loop, home, uplink));
  return host;
}

}  // namespace muster::agent
