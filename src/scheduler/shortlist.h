#pragma once

#include <utility>
#include <vector>

#include "scheduler/vacancies.h"

namespace muster {

// Where many hosts have room, placement weighs only the fullest of them. Each list of a pass is half as long as the one
// before, so a lone job has a wide choice and a burst of them stays quick.
class Shortlister {
 public:
  using Entry = std::pair<Bulk, HostIndex>;  // What is free there.

  // Not in a small cluster, nor for a job whose hosts are chosen for anything but their room.
  [[nodiscard]] static bool suits(const Demand& demand, std::size_t hosts_with_room, const Inventory& inventory);

  // Ascending.
  [[nodiscard]] std::vector<HostIndex> choose(const Demand& demand, std::vector<Entry> entries, bool any_will_do);

 private:
  std::size_t width_ = 128;
};

}  // namespace muster
