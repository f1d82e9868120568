#pragma once

#include "agent/attempts.h"
#include "agent/controller_link.h"
#include "faults/controllers.h"
#include "faults/machine.h"

namespace muster::faults {

// A machine, and on it the real agent's attempts and link to the controller. An agent that dies is started again.
class ComputeHost {
 public:
  ComputeHost(World& world, Referee& referee, Network& network, Controllers& controllers, const std::string& name,
              const std::string& folder);

  [[nodiscard]] Machine& machine() { return machine_; }
  [[nodiscard]] Process& agent() { return agent_; }
  void restart_agent();  // At once, as for an upgrade.
  void shut_down();

 private:
  void start_agent();
  [[nodiscard]] Result<wire::FrameStream> dial();
  [[nodiscard]] bool see_order(const std::string& controller, std::string_view bytes);
  void obey(Order order);
  [[nodiscard]] bool only_pretend_to_kill(const Order& order);
  void report(AttemptKey key, const Report& news);

  World& world_;
  Referee& referee_;
  Controllers& controllers_;
  std::string epoch_file_;
  Machine machine_;
  Process agent_;
  bool is_restarting_ = false;
  std::shared_ptr<store::Epoch> leader_;  // Of the latest connection, once it has been welcomed.
  std::optional<agent::Attempts> attempts_;
  std::optional<agent::ControllerLink> link_;
};

}  // namespace muster::faults
