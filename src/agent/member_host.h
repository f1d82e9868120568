#pragma once

#include <memory>
#include <optional>

#include "agent/agent.h"
#include "network/command_relay.h"
#include "network/streams.h"
#include "network/uplink.h"

namespace muster::agent {

// All that musterd does on a host that has joined: its agent, and the relays for commands and for srun's streams.
// A login host's agent is given no jobs, but is checked and has its certificate renewed like any other.
class MemberHost {
 public:
  [[nodiscard]] static Result<std::unique_ptr<MemberHost>> start(wire::EventLoop& loop, const wire::Home& home);
  MemberHost(wire::EventLoop& loop, const wire::Home& home, network::Uplink uplink);

 private:
  network::Uplink uplink_;
  std::unique_ptr<Agent> agent_;
  std::optional<network::CommandRelay> commands_;
  std::unique_ptr<network::Relay> outgoing_streams_;
  network::StreamGate incoming_streams_;
  std::unique_ptr<network::Listener> listener_;
};

}  // namespace muster::agent
