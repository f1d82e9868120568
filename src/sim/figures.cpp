#include "sim/figures.h"

#include <algorithm>

namespace muster::sim {
namespace {

class WaitTally {
 public:
  void add(double wait, double run) {
    waits_.push_back(wait);
    total_ += wait;
    slowdowns_ += std::max(1.0, (wait + run) / std::max(run, 10.0));
  }

  Waits result() {
    if (waits_.empty()) return {};
    std::ranges::sort(waits_);
    const auto count = static_cast<double>(waits_.size());
    const auto at_percent = [&](std::size_t percent) { return waits_[((waits_.size() * percent) + 99) / 100 - 1]; };
    return {.jobs = waits_.size(),
            .mean = total_ / count,
            .median = at_percent(50),
            .p95 = at_percent(95),
            .longest = waits_.back(),
            .mean_bounded_slowdown = slowdowns_ / count};
  }

 private:
  std::vector<double> waits_;
  double total_ = 0;
  double slowdowns_ = 0;
};

double share_of(Milli used, Milli all) {
  return all > Milli{} ? static_cast<double>(used.value) / static_cast<double>(all.value) : 0;
}

}  // namespace

Capacity Capacity::of(const Config& config) {
  Capacity capacity;
  for (const HostConfig& host : config.hosts) {
    capacity.cpus += host.cpus;
    capacity.gpus += whole(std::ranges::count(host.devices, kGpu, &Device::kind));
  }
  return capacity;
}

double in_seconds(Milliseconds span) { return std::chrono::duration<double>(span).count(); }

Span extent_of(const Workload& workload, const Schedule& schedule) {
  if (workload.jobs.empty()) return {};
  Span extent{.from = workload.jobs.front().arrival, .until = workload.jobs.back().arrival};
  for (const Run& run : schedule.runs) extent.until = std::max(extent.until, run.span.until);
  return extent;
}

Figures figures_of(const Workload& workload, const Schedule& schedule, Capacity capacity) {
  const Span extent = extent_of(workload, schedule);
  Figures figures{.makespan = in_seconds(extent.until - extent.from)};
  std::vector<const Run*> last_runs(workload.jobs.size());
  for (const Run& run : schedule.runs) {
    last_runs[run.job] = &run;
    const double part = figures.makespan > 0 ? in_seconds(run.span.until - run.span.from) / figures.makespan : 0;
    figures.cpu_utilisation += part * share_of(run.cpus, capacity.cpus);
    figures.gpu_utilisation += part * share_of(run.gpus, capacity.gpus);
    if (run.preempted) ++figures.preemptions;
  }

  WaitTally all;
  std::map<Uid, WaitTally> users;
  std::map<std::string, WaitTally> accounts;
  for (const Run* run : last_runs) {
    if (run == nullptr) continue;
    const TraceJob& job = workload.jobs[run->job];
    for (WaitTally* tally : {&all, &users[job.uid], &accounts[job.spec->account]})
      tally->add(in_seconds(run->span.from - job.arrival), in_seconds(job.run_time));
  }
  figures.waits = all.result();
  for (auto& [uid, tally] : users) figures.by_user[uid] = tally.result();
  for (auto& [account, tally] : accounts) figures.by_account[account] = tally.result();
  figures.never_started = workload.jobs.size() - figures.waits.jobs - schedule.refused;
  return figures;
}

}  // namespace muster::sim
