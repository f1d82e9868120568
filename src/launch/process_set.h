#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "launch/cgroup.h"

namespace muster::launch {

// How an attempt's processes can be found, even after its supervisor has died.
struct Tracking {
  std::string cgroup;    // The folder to try for; empty if this host has none to give.
  std::uint64_t mark{};  // Otherwise: see launch/process_table.h.
  MUSTER_FIELDS(cgroup, mark)

  // `name` must be the attempt's alone on this machine.
  [[nodiscard]] static Tracking for_attempt(const std::string& parent_cgroup, const std::string& name);
};

// Every process that a job, or one of its steps, has started on this host. The caller must be a subreaper.
class ProcessSet {
 public:
  explicit ProcessSet(const Tracking& tracking);
  ProcessSet(ProcessSet& job, StepId step);
  ProcessSet(const ProcessSet&) = delete;
  ProcessSet& operator=(const ProcessSet&) = delete;
  ~ProcessSet() = default;

  // Like fork(). The child belongs to the set, and leads a session of its own.
  [[nodiscard]] Result<pid_t> fork();

  void signal(int signal) const;

  // Holds the processes against a CONT from their owner. Does nothing without a cgroup.
  void freeze(bool frozen) const;

  // Kills whatever is left, and says whether nothing was. Repeat it until then.
  [[nodiscard]] bool sweep();

 private:
  [[nodiscard]] std::vector<pid_t> members() const;

  ProcessSet* job_ = nullptr;  // Null in the job's own set.
  std::optional<Cgroup> cgroup_;
  std::uint64_t mark_;
  std::vector<pid_t> sessions_;
};

// ProcessSet::sweep for an attempt whose supervisor has died.
[[nodiscard]] bool sweep_orphans(const Tracking& tracking);

}  // namespace muster::launch
