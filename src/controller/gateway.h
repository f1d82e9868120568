#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "cluster/core.h"
#include "controller/port_checks.h"
#include "controller/term.h"
#include "controller/visitor.h"
#include "model/administration.h"
#include "network/streams.h"
#include "trust/authority.h"
#include "wire/messages.h"

namespace muster::controller {

// The controller's side of the network: it enrols hosts, knows them by their certificates, and renews those.
class Gateway {
 public:
  struct Handlers {
    std::function<cluster::Core&()> begin_event;
    std::function<Result<>()> commit;  // With nothing to store, it says whether the store takes changes.
    std::function<void(Visitor, wire::FrameStream)> on_visitor;
    std::function<bool(const std::string& host)> is_connected;
    std::function<void(const std::string& host, Order)> send;
    const Term* term{};  // Null on SQLite. If it has a switchboard, the port is that one's.
  };

  // Errc::kNotFound if there is no authority.
  [[nodiscard]] static Result<std::unique_ptr<Gateway>> open(wire::EventLoop& loop, const wire::Home& home,
                                                             const Network& network, Handlers handlers);
  Gateway(wire::EventLoop& loop, const wire::Home& home, trust::Authority authority, trust::TlsContext context,
          Handlers handlers);

  // If it fails, nothing has changed.
  [[nodiscard]] Result<> reconfigure(const Network& network);

  [[nodiscard]] Result<Invited> invite(cluster::Core& core, const cluster::Caller& caller, const Invite& request) const;

  // Call it once the host's agent takes orders.
  void mind_certificate(const std::string& host);

  void receive(network::Caller caller);
  void take_back(wire::FrameStream stream);

  [[nodiscard]] PortChecks& ports() { return ports_; }

  [[nodiscard]] std::string pass_for(const Step& step) const;

  // To the hosts of a step or a visit, if the reply is one of those.
  void add_routes(const cluster::Core& core, const Visitor& visitor, wire::ReplyBody& reply) const;

 private:
  [[nodiscard]] Switchboard* switchboard() const;
  [[nodiscard]] Result<network::Joined> enrol_standby(const std::string& digest, const Seat& seat);
  [[nodiscard]] Result<network::Joined> enrol(const network::Join& join);
  [[nodiscard]] Result<Visitor> admit(const network::Caller& caller);
  void renew_due();
  [[nodiscard]] Result<> renew(const std::string& host);

  wire::EventLoop& loop_;
  Handlers handlers_;
  Network network_;
  trust::Authority authority_;
  trust::TlsContext context_;
  std::map<std::string, trust::Certificate> certificates_;  // That each host is known to have.
  std::map<std::string, std::uint64_t> processes_;          // See network::Link.
  PortChecks ports_;
  cluster::Alarms<std::string> renewals_;
  wire::Timer renewal_timer_;
  network::StreamGate incoming_streams_;
  std::unique_ptr<network::Relay> outgoing_streams_;
  std::unique_ptr<network::Listener> listener_;
};

}  // namespace muster::controller
