#pragma once

#include "cluster/core.h"

// Turns what happens into notices for those who have asked to hear of it.
namespace muster::cluster {

enum class Occasion : std::uint8_t {
  kStarted,
  kEnded,  // Every host has let go of the attempt. If it is to run again, its state is kRequeued.
  kPreempted,
  kDependencyFailed,
};

void announce(Core& core, Occasion occasion, const Job& job);

// One that has just been filed or decided.
void announce(Core& core, const Petition& petition);

// For a running job with a time limit. Returns when to look again.
[[nodiscard]] std::optional<TimePoint> announce_time_used(Core& core, const Job& job);

}  // namespace muster::cluster
