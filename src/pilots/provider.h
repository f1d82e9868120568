#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/pilot_rules.h"

namespace muster::pilots {

struct Requisition {
  std::string name;
  PilotTerms terms;
  bool with_gpus{};
  std::string folder;                // It exists. What the pilot prints goes to kLogName there.
  std::vector<std::string> command;  // To be run once, on one node.
};

inline constexpr const char* kLogName = "log";

// A pilot, as the site sees it.
struct Sighting {
  std::string name;
  std::string id;
  PilotState state{};  // kQueued, kRunning or kEnded.
  std::string reason;  // In the site's words: why it waits, or how it has ended.
  std::string node;    // This and the rest are for one that runs. A size of zero is unknown.
  Seconds time_left{};
  Milli cpus;
  Mebibytes memory;
  MUSTER_FIELDS(name, id, state, reason, node, time_left, cpus, memory)
};

// Where pilots come from. A call may block for any length of time, so make each through a SiteCall.
class Provider {
 public:
  [[nodiscard]] static std::unique_ptr<Provider> of(const PilotRules& rules);

  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  // Whether the site would take it. It needs no folder or command.
  [[nodiscard]] virtual Result<> check(const Requisition& wanted) const = 0;

  // Returns its id. After a failure, the site may have the pilot all the same.
  [[nodiscard]] virtual Result<std::string> submit(const Requisition& wanted) const = 0;

  // The user's pilots whose names start so. One that is left out has ended.
  [[nodiscard]] virtual Result<std::vector<Sighting>> list(std::string_view prefix) const = 0;

  [[nodiscard]] virtual Result<> cancel(std::span<const std::string> ids) const = 0;
};

}  // namespace muster::pilots
