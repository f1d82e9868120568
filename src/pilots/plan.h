#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "scheduler/state.h"

// Which pilots a partition should ask for, and which it should let go. Pure.
namespace muster::pilots {

// One of the hosts that the partition's pilots take.
struct Berth {
  enum class Phase : std::uint8_t { kVacant, kQueued, kRunning, kLeaving };

  HostConfig fresh;  // As a new pilot would have it.
  Phase phase{};
  TimePoint until;      // When a running pilot's jobs must have ended.
  bool overstayed{};    // Its pilot has not been needed for as long as one is kept.
  bool may_ask = true;  // False while the site is left in peace about pilots of this kind.

  [[nodiscard]] bool has_gpus() const { return !fresh.devices.empty(); }
};

// Each names hosts.
struct PilotPlan {
  std::set<std::string> ask;
  std::set<std::string> release;
  std::set<std::string> outgrown;  // Those of `release` that are idle, and too small or short for the waiting work.
  std::set<std::string> needed;    // By work that waits or runs.
};

// Places the waiting work on the pilots that there are, and then on as few new ones as hold the rest. Work for GPUs
// goes first, since its pilots are the slowest to come.
[[nodiscard]] PilotPlan plan_pilots(const ClusterState& cluster, const Partition& partition,
                                    std::span<const Berth> berths, TimePoint now);

}  // namespace muster::pilots
