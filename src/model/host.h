#pragma once

#include <optional>
#include <string>

#include "base/ids.h"
#include "base/time.h"
#include "model/leadership.h"

namespace muster {

enum class Service : std::uint8_t {
  kUp,
  kDrain,  // Takes no new jobs; running ones go on.
  kDown,   // Takes no jobs, and has lost those it had.
};

// What the store keeps of a host, beside its configuration.
struct HostStatus {
  std::string name;
  Service service{};
  std::string reason;
  Uid reason_by{};
  std::optional<TimePoint> reason_time;
  std::string instance;  // This and the address are its agent's, as last seen: see AgentHello.
  std::string address;
  bool drained_by_checks{};    // And so it returns by itself.
  std::optional<Seat> beside;  // Of several controllers, the one on whose machine its agent runs, if it has not joined.
  MUSTER_FIELDS(name, service, reason, reason_by, reason_time, instance, address, drained_by_checks, beside)
};

enum class PartitionState : std::uint8_t {
  kUp,
  kDown,      // Takes jobs, but starts none.
  kDrain,     // Starts jobs, but takes none.
  kInactive,  // Does neither.
};

struct PartitionStatus {
  std::string name;
  PartitionState state{};
  MUSTER_FIELDS(name, state)
};

}  // namespace muster
