#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "launch/cgroup.h"
#include "launch/enclosure.h"

namespace muster::launch {

// How an attempt's processes can be found, even after its supervisor has died.
struct Tracking {
  std::string cgroup;       // The folder to try for; empty if this host has none to give.
  std::uint64_t mark{};     // Otherwise: see launch/process_table.h.
  Controllers controllers;  // The attempt's own folders in cgroup v1, if it is confined there.
  MUSTER_FIELDS(cgroup, mark, controllers)

  // `name` must be the attempt's alone on this machine.
  [[nodiscard]] static Tracking for_attempt(const std::string& parent_cgroup, const std::string& name,
                                            const Controllers& parents = {});
};

// Every process that a job, or one of its steps, has started on this host. The caller must be a subreaper.
class ProcessSet {
 public:
  explicit ProcessSet(const Tracking& tracking);
  // Only a confined job's script has a set of its own, as StepId::kBatch.
  ProcessSet(ProcessSet& job, StepId step);
  // One set holds all that visits and logins start.
  struct OfVisits {};
  ProcessSet(ProcessSet& job, OfVisits);
  ProcessSet(const ProcessSet&) = delete;
  ProcessSet& operator=(const ProcessSet&) = delete;
  ~ProcessSet() = default;

  // Before any fork(), and the job before its steps. Processes then start only in the steps' sets.
  [[nodiscard]] Result<> confine(Limits limits);

  // Restores what a restart of musterd.service has taken away; again, the job first.
  [[nodiscard]] Result<> repair();

  // Like fork(). The child belongs to the set, and leads a session of its own.
  [[nodiscard]] Result<pid_t> fork();

  // For the child, before it does anything for the user.
  [[nodiscard]] Result<> enter() const { return enclosure_ ? enclosure_->enter() : Result<>(); }

  // Moves in a process that something else has started. That needs a cgroup.
  [[nodiscard]] Result<> adopt(pid_t pid) const;

  // All zero unless it is confined, and after sweep().
  [[nodiscard]] MemoryUse memory_use() const { return enclosure_ ? enclosure_->memory_use() : MemoryUse{}; }

  [[nodiscard]] std::vector<pid_t> members() const;
  void signal(int signal) const;

  // Holds the processes against a CONT from their owner. Does nothing without a cgroup.
  void freeze(bool frozen) const;

  // Kills whatever is left, and says whether nothing was. Repeat it until then.
  [[nodiscard]] bool sweep();

 private:
  ProcessSet(ProcessSet& job, std::string name, std::uint64_t mark_bits);

  ProcessSet* job_ = nullptr;  // Null in the job's own set.
  std::string name_;           // A step's, for its folders.
  Controllers controllers_;    // The job's.
  std::optional<Cgroup> cgroup_;
  std::optional<Enclosure> enclosure_;
  std::uint64_t mark_;
  std::vector<pid_t> sessions_;
};

// ProcessSet::sweep for an attempt whose supervisor has died.
[[nodiscard]] bool sweep_orphans(const Tracking& tracking);

}  // namespace muster::launch
