#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fitness/platform.h"

namespace muster::fitness {

inline constexpr std::string_view kHealthCheck = "health";

// One round of all of a host's checks.
struct Round {
  std::string host;
  Requirements requirements;
  std::optional<ClockReading> clock;
  std::string daemon_user;     // Runs the health script, and stands in for the admin. Empty: this process's.
  bool routine{};              // Saves what is costly and seldom changes: it finds no hardware, and fills no buffer.
  std::string lock_folder;     // See run_probes().
  std::string home;            // The cluster's folder.
  std::vector<Check> settled;  // Stand in for the checks of cgroups, locked memory or health, which are then not made.

  [[nodiscard]] Checkup run() const;
};

// The longest that a round's checks may take.
[[nodiscard]] Seconds time_limit_of(const CheckSettings& settings);

}  // namespace muster::fitness
