#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "controller/council.h"
#include "network/streams.h"
#include "trust/tls.h"

namespace muster::controller {

// The TCP port of a controller that may have standbys, open whether it leads or not. It tells machines who leads, keeps
// a standby in touch with the leader, and takes streams for the agents beside it.
class Switchboard {
 public:
  // `on_caller` gets those who want the leader.
  Switchboard(wire::EventLoop& loop, const wire::Home& home, trust::TlsContext context, Fd socket, Council& council,
              std::function<void(network::Caller)> on_caller);

  [[nodiscard]] const trust::TlsContext& context() const { return context_; }
  [[nodiscard]] network::Listener& listener() { return listener_; }

  // Call it when the council's knowledge has changed.
  void spread_news();

 private:
  void receive(network::Caller caller);
  wire::Channel& add_follower(const std::string& name, network::Caller caller);
  void drop_follower(const std::string& name);
  void hear_standby(network::Caller caller, const network::StandBy& standby);
  void report_to_leader();
  void await_access_list(wire::FrameStream stream);

  wire::EventLoop& loop_;
  std::string access_file_;
  trust::TlsContext context_;
  Council& council_;
  std::function<void(network::Caller)> on_caller_;
  network::StreamGate streams_;
  std::map<std::string, std::optional<wire::Channel>> followers_;  // One for each machine.
  std::unique_ptr<network::Call> report_;
  std::optional<wire::Channel> access_list_;
  std::uint64_t reported_epoch_ = 0;
  wire::Timer next_report_;
  network::Listener listener_;
};

}  // namespace muster::controller
