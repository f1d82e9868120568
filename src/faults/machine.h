#pragma once

#include "agent/berth.h"
#include "faults/network.h"
#include "faults/supervisor.h"

namespace muster::faults {

// A compute host, but for its agent: the records on its disk, its supervisors and the processes of its jobs.
class Machine {
 public:
  Machine(World& world, Referee& referee, Network& network, const std::string& name)
      : world_(world), referee_(referee), network_(network), kernel_(world, name, name) {}

  [[nodiscard]] const std::string& name() const { return kernel_.machine(); }
  [[nodiscard]] std::string instance() const { return fmt::format("boot {}", boots_); }
  [[nodiscard]] std::vector<AttemptKey> recorded_attempts() const;
  [[nodiscard]] std::unique_ptr<agent::Berth> make_berth(Process& agent, AttemptKey key);

  void kill_a_supervisor();

  // Records are not synced, so any may be lost or set back.
  void reboot();
  void power_off() { supervisors_.clear(); }

 private:
  class SimulatedBerth;

  void spawn(AttemptKey key, const std::shared_ptr<Record>& record);

  World& world_;
  Referee& referee_;
  Network& network_;
  Process kernel_;  // The supervisors' loop.
  int boots_ = 0;
  std::map<AttemptKey, std::shared_ptr<Record>> records_;  // A supervisor keeps its own even if it is removed.
  std::map<AttemptKey, Supervisor> supervisors_;
};

}  // namespace muster::faults
