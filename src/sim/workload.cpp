#include "sim/workload.h"

#include "scheduler/state.h"

namespace muster::sim {

Run run_of(std::size_t index, const Job& job, TimePoint end) {
  return {.job = index,
          .span = {.from = *job.start_time, .until = std::max(end, *job.start_time)},
          .cpus = totals_of(job.allocation).cpus,
          .gpus = gpus_in(job.allocation),
          .preempted = job.end_reason == Reason::kPreempted};
}

}  // namespace muster::sim
