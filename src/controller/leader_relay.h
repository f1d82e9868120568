#pragma once

#include <memory>
#include <optional>

#include "model/config.h"
#include "network/command_relay.h"
#include "wire/home.h"

namespace muster::controller {

// The sockets of a controller's machine in a cluster that may have standbys. It passes commands and the agents there on
// to whichever controller leads, from a process other than that controller's, so that they get away from a frozen one.
class LeaderRelay {
 public:
  // Errc::kBusy if another has the folder.
  [[nodiscard]] static Result<std::unique_ptr<LeaderRelay>> start(wire::EventLoop& loop, const wire::Home& home,
                                                                  const Config& config);
  LeaderRelay(const wire::Home& home, Fd lock, const Seat& seat, trust::TlsContext context);

  [[nodiscard]] network::LeaderFinder& finder() { return finder_; }

 private:
  Fd lock_;
  trust::TlsContext context_;
  network::LeaderFinder finder_;
  std::optional<network::CommandRelay> commands_;
  std::unique_ptr<network::Relay> streams_;
};

}  // namespace muster::controller
