#pragma once

#include "faults/host.h"

namespace muster::faults {

// Strikes the cluster at random for as long as the world is stormy. Faults of single messages, commits and system
// calls are made where those pass.
class Storm {
 public:
  Storm(World& world, const Config& config, Network& network, Database& database, Controllers& controllers,
        std::deque<ComputeHost>& hosts);

 private:
  void strike();
  void strike(Process& process);
  void reboot(ComputeHost& host);
  void cut_off(ComputeHost& host, bool for_long);
  void cut_off_leader();
  void split_brain();
  [[nodiscard]] Milliseconds random_span();

  World& world_;
  Seconds host_lost_wait_;
  Network& network_;
  Database& database_;
  Controllers& controllers_;
  std::deque<ComputeHost>& hosts_;
  std::vector<wire::Handler> blows_;
  Milliseconds longest_lull_;
};

}  // namespace muster::faults
