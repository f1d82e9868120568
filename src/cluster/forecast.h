#pragma once

#include <map>
#include <optional>

#include "cluster/rehearsal.h"
#include "model/commands.h"

namespace muster::cluster {

// An array's task, or a job, by a name that outlasts the splitting of records.
using TaskKey = std::pair<JobId, std::uint32_t>;
[[nodiscard]] TaskKey first_task_of(const Job& job);

using Estimates = std::map<TaskKey, StartEstimate>;

// When waiting jobs would start if every job used all its time and no other came: the real scheduler, run ahead on a
// copy of the core. The work is bounded, so jobs far down a long queue get no estimate.
class Forecast {
 public:
  // `subject` is in the copy however many jobs there are.
  explicit Forecast(const Core& core, const Job* subject = nullptr);

  // To change before running.
  [[nodiscard]] Core& core() { return rehearsal_.core(); }

  // Whether the copy has every job, and so can follow dependencies.
  [[nodiscard]] bool is_whole() const { return whole_; }

  [[nodiscard]] Estimates run();

  // Absent if the task has not started by `last`.
  [[nodiscard]] std::optional<StartEstimate> run_until_start_of(TaskKey task, TimePoint last = TimePoint::max());

  // Nothing is known from this time on.
  [[nodiscard]] TimePoint horizon() const { return horizon_; }

 private:
  struct Selection;
  Forecast(const Core& core, Selection selection);
  [[nodiscard]] static Selection select(const Core& core, const Job* subject);
  [[nodiscard]] bool step(TimePoint last);

  Rehearsal rehearsal_;
  bool whole_;
  std::vector<JobId> cut_after_;  // The last that was copied of each line that goes on.
  Estimates estimates_;
  bool begun_ = false;
  std::size_t work_ = 0;
  TimePoint horizon_;
};

// What is promised, for a job that a forecast has not reached.
[[nodiscard]] std::optional<StartEstimate> booked_start(const Job& job, TimePoint now);

}  // namespace muster::cluster
