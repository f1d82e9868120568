#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/orders.h"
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
  };

  ControllerLink(wire::EventLoop& loop, std::string socket, std::string host, Handlers handlers);

  // Dropped while there is no controller: repeat what matters in on_welcome.
  void send(const Report& report);

 private:
  void connect();
  void receive_welcome(std::string_view bytes);
  void receive_order(std::string_view bytes);
  void beat();
  void lose(const std::string& cause);

  wire::EventLoop& loop_;
  std::string socket_;
  std::string host_;
  Handlers handlers_;
  std::optional<wire::Channel> channel_;
  bool welcomed_ = false;
  std::string last_cause_;
  wire::Backoff retries_;
  wire::Timer heartbeat_;
};

}  // namespace muster::agent
