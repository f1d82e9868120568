#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/commands.h"

// A visit is a user's way into a running job of theirs: a shell, a forwarded port or a look at a step. Unlike a step it
// takes no resources of its own, and leaves no record.
namespace muster {

enum class VisitKind : std::uint8_t {
  kShell,
  kSshServer,   // OpenSSH's, for one connection.
  kConnection,  // To a port or socket on the job's host.
  kOnlooker,    // At a step's streams.
};

struct Doorway {
  std::string host;
  std::string agent;               // Its socket.
  std::optional<HostRoute> route;  // If it is not on the caller's machine.
  MUSTER_FIELDS(host, agent, route)
};

struct Entrance {
  Job job;
  std::uint32_t other_jobs{};  // That the request could have meant. This is the newest.
  std::optional<Step> step;
  std::vector<Doorway> doorways;  // One, or one for each host of the step.
  std::uint64_t visit_id{};
  std::string pass;
  Seconds patience{};       // For a host that cannot be reached.
  Inheritance inheritance;  // This and the recipe are the job's.
  std::string recipe;
  std::string host_key;  // This and the owner's registered keys are for kSshServer.
  std::vector<std::string> keys;
  MUSTER_FIELDS(job, other_jobs, step, doorways, visit_id, pass, patience, inheritance, recipe, host_key, keys)
};

struct EnterJob {
  using Reply = Entrance;
  std::string job;   // An id, with a step for kOnlooker, or a name. Empty for any.
  std::string host;  // Empty for the job's first.
  VisitKind kind{};
  MUSTER_FIELDS(job, host, kind)
};

// From now on, plain ssh to the job's hosts enters this job in place of its owner's newest.
struct ChooseJob {
  using Reply = Entrance;  // With only the job.
  std::string job;
  MUSTER_FIELDS(job)
};

}  // namespace muster
