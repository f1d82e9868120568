#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/time.h"
#include "base/units.h"

// A pilot is a job at someone else's site, in which an agent runs. While it does, it is one of this cluster's hosts.
namespace muster {

// Between the end of a pilot's last job and its own.
inline constexpr Seconds kPilotMargin{10};

struct PilotSize {
  Milli cpus;
  Mebibytes memory;
  std::uint32_t gpus{};
  std::string gpu_type;
  bool operator==(const PilotSize&) const = default;
  MUSTER_FIELDS(cpus, memory, gpus, gpu_type)
};

enum class PilotState : std::uint8_t {
  kSubmitting,  // The site may or may not have it.
  kQueued,
  kRunning,
  kEnding,  // It has left the cluster, and the site has yet to cancel it.
  kEnded,
};

struct Pilot {
  std::string partition;
  std::string name;  // At the site. No other pilot ever has it, so it finds one whose id never came.
  std::string id;    // The site's.
  PilotState state{};
  PilotSize size;  // As asked for, and once it runs, as given.
  std::string node;
  std::optional<TimePoint> ends;  // Once it runs.
  std::string folder;             // Which the site's nodes can read too.
  bool operator==(const Pilot&) const = default;
  MUSTER_FIELDS(partition, name, id, state, size, node, ends, folder)
};

// Why a partition's jobs wait for pilots of one kind.
struct PilotWait {
  std::string word;   // For squeue, after "Pilot:".
  std::string cause;  // A clause, for `muster why`.
};

struct PilotView {
  std::string host;
  Pilot pilot;
  TimePoint submitted;
  bool ready{};        // Its agent is connected, and has checked the node.
  std::string reason;  // The site's, while it is queued.
  std::uint32_t jobs{};
  MUSTER_FIELDS(host, pilot, submitted, ready, reason, jobs)
};

struct PilotTrouble {
  std::string partition;  // Empty if it is with the whole site.
  bool with_gpus{};
  std::string message;
  TimePoint next_try;
  MUSTER_FIELDS(partition, with_gpus, message, next_try)
};

struct PilotPage {
  std::vector<std::string> partitions;  // Those that are backed by pilots.
  std::vector<PilotView> pilots;
  std::vector<PilotTrouble> troubles;
  TimePoint time;
  MUSTER_FIELDS(partitions, pilots, troubles, time)
};

struct ListPilots {
  using Reply = PilotPage;
};

}  // namespace muster
