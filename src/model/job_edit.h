#pragma once

#include <optional>
#include <span>

#include "model/commands.h"

namespace muster {

// The parts of a job that `scontrol update` can change. Whether the change is allowed is the core's business.
struct EditableJob {
  JobSpec spec;
  Seconds time_limit{};                         // The one in force, for "+10" to add to.
  std::optional<Dependencies> dependencies;     // Set if edited.
  std::optional<std::uint32_t> array_throttle;  // Set if edited.
};

// Keys are Slurm's, in any case: TimeLimit=20, StartTime=now, Dependency=, NumCPUs=4...
[[nodiscard]] Result<> apply_edits(EditableJob& job, std::span<const JobEdit> edits, TimePoint now);

[[nodiscard]] bool sets_dependencies(const JobEdit& edit);

// Whether the key's feature is missing, so that its value is kept and shown but steers nothing.
[[nodiscard]] bool is_only_recorded(const JobEdit& edit);

}  // namespace muster
