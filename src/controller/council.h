#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/leadership.h"
#include "store/lease.h"
#include "wire/event_loop.h"

namespace muster::controller {

// What one controller knows of them all. The leader keeps the list from what the standbys report, and they copy it.
class Council {
 public:
  static constexpr Seconds kReportInterval{1};
  static constexpr std::size_t kMostControllers = 16;

  Council(wire::EventLoop& loop, Seat own, Leadership remembered, wire::Handler on_change);

  [[nodiscard]] const Leadership& known() const { return known_; }
  [[nodiscard]] const ControllerEntry& own() const { return own_; }
  [[nodiscard]] bool leads() const { return leads_; }
  [[nodiscard]] bool has_others() const;

  void set_configuration(std::uint64_t checksum);
  void set_ready(bool ready) { own_.up = ready; }  // A standby is not, while it cannot use the database.

  void take_office(store::Epoch epoch);
  void leave_office() { leads_ = false; }

  // As the leader.
  [[nodiscard]] Result<> check_vacancy(const Seat& seat) const;
  void hear(const ControllerEntry& standby);

  // As a standby: from the database, and from the leader.
  void follow(const store::Tenure& tenure);
  void learn(const Leadership& news);

 private:
  void count_beat();
  void put_in_force(Leadership next);

  ControllerEntry own_;
  Leadership known_;
  wire::Handler on_change_;
  bool leads_ = false;
  std::map<std::string, int> silent_beats_;
  wire::Timer beat_;
};

// For the admin: one for each standby whose muster.toml is not the leader's, if that has `checksum`.
[[nodiscard]] std::vector<std::string> configuration_warnings(const Leadership& leadership, std::uint64_t checksum);

}  // namespace muster::controller
