#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/system.h"
#include "model/orders.h"
#include "network/uplink.h"
#include "wire/backoff.h"
#include "wire/channel.h"

namespace muster::agent {

// An agent's connection to the controller, made again whenever it is lost.
class ControllerLink {
 public:
  struct Handlers {
    std::function<AgentHello()> make_hello;
    wire::Handler on_welcome;
    std::function<void(Order)> on_order;
    wire::Handler on_removed;                         // The host is no longer part of the cluster.
    std::function<Result<wire::FrameStream>()> dial;  // Optional: in place of the socket.
    bool is_one_of_many{};                            // Even through the socket, it retries as a joined host does.
  };

  // Through the uplink if there is one, and otherwise the socket. The highest epoch that it has seen is kept in
  // `epoch_file`, if there is one.
  ControllerLink(wire::EventLoop& loop, std::string socket, network::Uplink* uplink, std::string host,
                 Handlers handlers, std::string epoch_file = {});

  // Dropped while there is no controller: repeat what matters in on_welcome.
  void send(const Report& report);

 private:
  void connect();
  void say_hello(wire::FrameStream stream);
  void receive_welcome(std::string_view bytes);
  void receive_order(std::string_view bytes);
  void mind_epoch(const Leadership& leadership);
  void mind_leader();
  void renew(const RenewCertificate& order);
  void beat();
  void lose(const Error& why);

  wire::EventLoop& loop_;
  std::string socket_;
  network::Uplink* uplink_;
  std::string host_;
  Handlers handlers_;
  std::string epoch_file_;
  EpochFence fence_;
  std::uint64_t epoch_ = 0;  // Of the leader that is being called, or has answered.
  network::LeaderFinder::Subscription subscription_;
  std::unique_ptr<network::Call> call_;
  std::optional<wire::Channel> channel_;
  std::uint64_t process_ = random_bits();
  bool welcomed_ = false;
  std::string last_cause_;
  wire::Backoff retries_;
  wire::Timer heartbeat_;
};

}  // namespace muster::agent
