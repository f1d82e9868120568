#pragma once

#include <memory>
#include <optional>

#include "network/leader_finder.h"
#include "network/relay.h"
#include "network/used_connections.h"

namespace muster::network {

// Passes a machine's commands on to the leader, with the kernel's word for who they are. When the leader changes, it
// hangs up on those that the old one has, which then ask again.
class CommandRelay {
 public:
  struct Settings {
    Seconds keep_connections{};
    std::string controller;  // Whose machine this is, if it is a controller's.
  };

  // The finder and the context must outlast it.
  CommandRelay(wire::EventLoop& loop, Fd listener, LeaderFinder& finder, const trust::TlsContext& context,
               Settings settings);

 private:
  [[nodiscard]] Relay::Policy policy();
  void mind_leader();

  wire::EventLoop& loop_;
  LeaderFinder& finder_;
  const trust::TlsContext& context_;
  Settings settings_;
  std::uint64_t epoch_;
  std::optional<UsedConnections> used_;
  Relay relay_;
  LeaderFinder::Subscription subscription_;
};

}  // namespace muster::network
