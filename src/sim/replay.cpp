#include "sim/replay.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "cluster/rehearsal.h"
#include "cluster/submit.h"

namespace muster::sim {
namespace {

cluster::Core make_core(const Workload& workload, Config config) {
  config.settings.ended_job_wait = {};  // Nobody will ask about them.
  config.notices = nullptr;
  cluster::Core core = cluster::Rehearsal::fresh_core(std::move(config), workload.jobs.front().arrival);
  if (workload.look_up) core.look_up = workload.look_up;
  return core;
}

class Replay {
 public:
  Replay(const Workload& workload, Config config)
      : jobs_(workload.jobs), rehearsal_(make_core(workload, std::move(config)), [this](const Job& job) {
          return jobs_[index_of(job)].run_time;
        }) {}

  Schedule run() {
    while (const std::optional<TimePoint> now = next_instant()) {
      rehearsal_.move_to(*now);
      while (arrived_ < jobs_.size() && jobs_[arrived_].arrival <= *now) submit_next();
      for (const Job& job : rehearsal_.settle()) {
        if (!has_ended(job.state) || !job.start_time) continue;
        schedule_.runs.push_back(run_of(index_of(job), job, *now));
        last_progress_ = *now;
      }
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] std::size_t index_of(const Job& job) const {
    return first_of_.at(job.submission()) + (job.array ? job.array->tasks.front() : 0);
  }

  // A job that never fits between the rounds of a repeating reservation would keep the clock going for ever.
  [[nodiscard]] std::optional<TimePoint> next_instant() {
    constexpr std::chrono::days kPatience{400};
    const std::optional<TimePoint> next = rehearsal_.next_event();
    if (arrived_ < jobs_.size()) return earliest(next, jobs_[arrived_].arrival);
    if (!next || *next <= last_progress_ + kPatience) return next;
    const auto is_running = [](const auto& entry) { return is_active(entry.second.state); };
    return std::ranges::any_of(rehearsal_.core().state().jobs(), is_running) ? next : std::nullopt;
  }

  void submit_next() {
    const std::size_t first = arrived_++;
    const TraceJob& job = jobs_[first];
    Submit request{.spec = *job.spec, .payload = {.script = "#!"}};
    request.spec.time_limit = job.time_limit;
    if (job.throttle != 0) {
      while (arrived_ < jobs_.size() && jobs_[arrived_].array == job.array && jobs_[arrived_].arrival == job.arrival)
        ++arrived_;
      request.array = fmt::format("0-{}%{}", arrived_ - first - 1, job.throttle);
    }
    // Only an admin can have given a job these.
    const bool admin = request.spec.nice < 0 || request.spec.priority.has_value();
    const Result<Submitted> submitted =
        cluster::submit(rehearsal_.core(), {.uid = job.uid, .gid = job.gid, .admin = admin}, std::move(request));
    last_progress_ = job.arrival;
    if (submitted) {
      first_of_.emplace(submitted->job, first);
      return;
    }
    schedule_.refused += arrived_ - first;
    if (!schedule_.first_refusal) schedule_.first_refusal = submitted.error();
  }

  std::span<const TraceJob> jobs_;
  std::unordered_map<JobId, std::size_t> first_of_;  // Each submission's place among the jobs.
  cluster::Rehearsal rehearsal_;
  std::size_t arrived_ = 0;
  TimePoint last_progress_;
  Schedule schedule_;
};

}  // namespace

Schedule replay(const Workload& workload, Config config) {
  return workload.jobs.empty() ? Schedule{} : Replay(workload, std::move(config)).run();
}

}  // namespace muster::sim
