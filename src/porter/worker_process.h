#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "base/fd.h"
#include "launch/identity.h"
#include "wire/home.h"

namespace muster::porter {

struct WorkerProcess {
  pid_t pid{};
  Fd socket;   // For muster-web.
  Fd own_end;  // A copy of the worker's, by which to hang up on muster-web.
  Fd errors;   // A pipe, since the user must not hold the daemon's log open.
};

// Makes this process the reaper of all that the worker starts. `variables` are PAM's.
[[nodiscard]] Result<WorkerProcess> start_worker(const wire::Home& home, const launch::Identity& identity,
                                                 std::span<const std::string> variables);

// Hangs up on every descendant of this process, kills those that stay, and returns when none is left.
void end_descendants();

}  // namespace muster::porter
