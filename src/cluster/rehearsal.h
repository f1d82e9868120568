#pragma once

#include <functional>

#include "cluster/core.h"

namespace muster::cluster {

// Runs a core with no hosts behind it: jobs succeed after the time that they are given, and stop as late as they may.
// Start estimates, the suggestions of `muster why` and `muster simulate` all come from here.
class Rehearsal {
 public:
  // How long an attempt that has started runs in all. One that needs more than its limit is stopped there.
  using RunTime = std::function<Milliseconds(const Job&)>;

  // By default, each job uses all of its time limit.
  explicit Rehearsal(Core core, RunTime run_time = {});

  // A cluster whose hosts have all come up.
  [[nodiscard]] static Core fresh_core(Config config, TimePoint now);

  [[nodiscard]] Core& core() { return core_; }

  // Absent if nothing more will happen at any known time.
  [[nodiscard]] std::optional<TimePoint> next_event() const;

  // Ends the jobs that are due, and schedules nothing yet. The time must not be past next_event().
  void move_to(TimePoint time);

  // Does all that follows at this instant. Returns each job that has changed, earlier attempts first.
  std::vector<Job> settle();

 private:
  void expect_end(const Job& job);

  Core core_;
  RunTime run_time_;
  Alarms<JobId> ends_;
};

}  // namespace muster::cluster
