#pragma once

#include <map>
#include <string>

#include "controller/access_keeper.h"
#include "controller/clients.h"
#include "controller/live_config.h"
#include "controller/newsroom.h"
#include "controller/telemetry.h"

namespace muster::controller {

// Lets hosts' agents in, and passes their reports to the parts that they concern. The caller commits what follows.
class Reception {
 public:
  struct Parts {
    Ledger& ledger;
    Clients& clients;
    Agents& agents;
    AccessKeeper& access;
    Telemetry& telemetry;
    Newsroom& newsroom;
    const LiveConfig& config;
    const ControllerStatus& identity;
    bool has_council{};
  };

  explicit Reception(const Parts& parts) : parts_(parts) {}

  // Makes the caller's connection the host's. Its orders wait for Agents::welcome().
  [[nodiscard]] Result<> greet(const Call& call, const AgentHello& hello);

  void take_report(const std::string& host, Report report);

 private:
  [[nodiscard]] Result<> accept(const Call& call, const AgentHello& hello);
  void take_checkup(const std::string& host, const Checkup& checkup) const;

  Parts parts_;
  std::map<std::string, ClientId> latest_hellos_;  // By host. Ids rise in the order of connection.
};

}  // namespace muster::controller
