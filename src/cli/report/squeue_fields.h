#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/report/spelling.h"
#include "cli/report/table.h"
#include "model/queries.h"

namespace muster::cli {

struct QueueContext {
  std::string cluster;
  TimePoint now;
  SizeStyle sizes;
  Milli most_host_cpus;
};

struct JobRow {
  const QueueContext* context{};
  const JobView* view{};
  std::optional<std::uint32_t> task;  // See sole_task().
  std::string_view partition;         // With --priority: one of those that it waits in.

  [[nodiscard]] const Job& job() const { return view->job; }
  [[nodiscard]] const JobSpec& spec() const { return *view->job.spec; }
  [[nodiscard]] const Resources& asked() const { return spec().resources; }
  [[nodiscard]] std::array<std::int64_t, 2> natural_order() const;
};

struct StepRow {
  const QueueContext* context{};
  const Job* job{};
  const Step* step{};

  [[nodiscard]] const Resources& asked() const { return step->spec.resources; }
  [[nodiscard]] std::array<std::int64_t, 2> natural_order() const;
};

[[nodiscard]] Fields<JobRow> job_fields();
[[nodiscard]] Fields<StepRow> step_fields();

// Whether a field of jobs shows the scheduler's forecast, which the controller makes only when asked.
[[nodiscard]] bool needs_estimates(const FieldName& field);

}  // namespace muster::cli
