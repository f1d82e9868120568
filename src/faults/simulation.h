#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "faults/catalogue.h"

// Runs the real controller and the agent's real logic through faults, on a simulated clock, network and store.
// A program that links this has no other clock or event loop.
namespace muster::faults {

struct Scenario {
  std::uint64_t seed{};  // Decides everything: the cluster, the work and the faults.
  Bug bug{};
  std::function<void(std::string_view line)> trace;  // Optional.
};

struct Breach {
  Promise promise{};
  std::string detail;
};

using EventCounts = std::array<std::uint64_t, kEventNames.size()>;

struct Outcome {
  std::optional<Breach> breach;  // The first, at which the run ended.
  EventCounts counts{};
  Milliseconds length{};
  std::uint64_t digest{};  // Of every message and its time.
};

// One at a time in a process. Fails only if the daemons can have no folder.
[[nodiscard]] Result<Outcome> simulate(const Scenario& scenario);

// Which promise was broken and how, and the command that replays the run.
[[nodiscard]] std::string explain_breach(const Scenario& scenario, const Outcome& outcome);

}  // namespace muster::faults
