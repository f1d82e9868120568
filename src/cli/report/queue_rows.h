#pragma once

#include <span>
#include <vector>

#include "cli/report/squeue_fields.h"

// Turns the controller's records into squeue's rows.
namespace muster::cli {

[[nodiscard]] bool is_waiting_task(const JobView& view);

// Waiting tasks that were split off an array rejoin its remainder, if they wait in the same partition for the same
// reason. Their own records are removed.
void fold_waiting_tasks(std::vector<JobView>& jobs);

struct RowChoices {
  std::span<const JobRef> asked_for;
  bool row_per_task{};       // --array
  bool row_per_partition{};  // --priority
};

// The rows point into `jobs` and `context`.
[[nodiscard]] std::vector<JobRow> job_rows(std::span<const JobView> jobs, const RowChoices& choices,
                                           const QueueContext& context);
[[nodiscard]] std::vector<StepRow> step_rows(std::span<const JobView> jobs, const RowChoices& choices,
                                             const QueueContext& context);

}  // namespace muster::cli
