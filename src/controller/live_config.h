#pragma once

#include <memory>
#include <set>

#include "controller/agents.h"
#include "controller/controller.h"
#include "controller/gateway.h"
#include "controller/ledger.h"

namespace muster::controller {

// Puts a configuration in force, at the start and at each reload, and holds what follows from it.
class LiveConfig {
 public:
  LiveConfig(wire::EventLoop& loop, wire::Home home, Ledger& ledger, Agents& agents, Gateway::Handlers gateway_handlers,
             Controller::ConfigHandler on_reload);

  [[nodiscard]] Result<> begin();

  // If it fails, nothing has changed.
  [[nodiscard]] Result<Reloaded> reload();

  [[nodiscard]] Gateway* gateway() const { return gateway_.get(); }  // Null until `muster init`.
  [[nodiscard]] const std::set<Uid>& admins() const { return admins_; }

 private:
  [[nodiscard]] Result<Config> read_and_prepare();
  [[nodiscard]] Result<> check_for_standbys(const Config& config) const;
  [[nodiscard]] Result<> open_gateway(const Config& config);
  [[nodiscard]] std::vector<std::string> adopt_settings();  // Returns warnings.

  wire::EventLoop& loop_;
  wire::Home home_;
  Ledger& ledger_;
  Agents& agents_;
  Gateway::Handlers gateway_handlers_;
  Controller::ConfigHandler on_reload_;
  std::unique_ptr<Gateway> gateway_;
  std::set<Uid> admins_;
};

}  // namespace muster::controller
