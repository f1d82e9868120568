#pragma once

#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "scheduler/vacancies.h"

namespace muster {

// Hosts. From here on, a pass takes shortcuts: docs/scale.md lists them.
inline constexpr std::size_t kLargeCluster = 512;
[[nodiscard]] inline bool is_large(const Inventory& inventory) { return inventory.hosts().size() >= kLargeCluster; }

// Where many hosts have room, placement weighs only the fullest of them. Each list of a pass is half as long as the one
// before, so a lone job has a wide choice and a burst of them stays quick.
class Shortlister {
 public:
  using Entry = std::pair<Bulk, HostIndex>;  // What is free there.

  // Not in a small cluster, nor for a job whose hosts are chosen for anything but their room.
  [[nodiscard]] static bool suits(const Demand& demand, std::size_t hosts_with_room, const Inventory& inventory);

  // Once its lists are at their shortest, they may be drawn from these: the fullest hosts that had room for it when the
  // pass began, the fullest first. Until then there are none.
  [[nodiscard]] std::span<const HostIndex> pool_for(const Demand& demand, const Partition& partition,
                                                    const Vacancies& vacancies, bool any_will_do);

  // For when a pool has been used up, from all that could take the job.
  void refill_pool(const Demand& demand, const Partition& partition, std::span<const Entry> entries);

  // Ascending.
  [[nodiscard]] std::vector<HostIndex> choose(const Demand& demand, std::vector<Entry> entries, bool any_will_do);

 private:
  // Jobs that cannot use the same hosts have separate pools, or one would draw the others to its scarce hosts.
  using PoolKey = std::tuple<Bulk, const Partition*, const HostSet*>;
  [[nodiscard]] static PoolKey key_for(const Demand& demand, const Partition& partition);

  std::size_t width_ = 128;
  std::map<PoolKey, std::vector<HostIndex>> pools_;
};

}  // namespace muster
