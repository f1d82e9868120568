#include "network/command_relay.h"

#include "wire/client.h"

namespace muster::network {
namespace {

std::string encode_refusal(Error why) {
  if (why.code == Errc::kUnreachable) {
    why.cause = "Unable to contact slurm controller: " + why.cause;
    if (why.remedy.empty()) why.remedy = "check that it is up, and that the network lets this host reach its port";
  } else {
    why.code = Errc::kDenied;  // To a command, other codes speak of a job.
    why.cause = "Access/permission denied: " + why.cause;
    if (why.remedy.empty()) why.remedy = "an admin can remove this host with `muster hosts remove`, and join it again";
  }
  return wire::encode(wire::Reply{.body = std::move(why)});
}

}  // namespace

CommandRelay::CommandRelay(wire::EventLoop& loop, Fd listener, LeaderFinder& finder, const trust::TlsContext& context,
                           Settings settings)
    : loop_(loop),
      finder_(finder),
      context_(context),
      settings_(std::move(settings)),
      epoch_(finder.known().epoch),
      used_(std::in_place, loop, settings_.keep_connections),
      relay_(loop, std::move(listener), policy()),
      subscription_(finder.subscribe([this] { mind_leader(); })) {}

Relay::Policy CommandRelay::policy() {
  const auto call = [this](const wire::Peer& peer, std::string_view, Call::Handler on_done) {
    const Vouch vouch{.uid = peer.uid, .gid = peer.gid, .reusable = true, .controller = settings_.controller};
    return finder_.call(loop_, context_, vouch, std::move(on_done), used_->take());
  };
  // The cause should reach a command before its own patience ends.
  return {.patience = wire::kConnectPatience - Seconds{2},
          .call = call,
          .encode_refusal = encode_refusal,
          .keep = [this](Call::Connection connection) { used_->keep(std::move(connection)); }};
}

void CommandRelay::mind_leader() {
  if (std::exchange(epoch_, finder_.known().epoch) == finder_.known().epoch) return;
  used_.emplace(loop_, settings_.keep_connections);
  relay_.leave_leaders_before(epoch_);
}

}  // namespace muster::network
