#include "cluster/rehearsal.h"

#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/lifecycle.h"

namespace muster::cluster {

Rehearsal::Rehearsal(Core core, RunTime run_time) : core_(std::move(core)), run_time_(std::move(run_time)) {
  for (const auto& [id, job] : core_.state().jobs()) expect_end(job);
}

Core Rehearsal::fresh_core(Config config, TimePoint now) {
  Core core(std::move(config), {}, now);
  for (const Host& host : core.inventory().hosts()) (void)agent_connected(core, {.host = host.config.name});
  return core;
}

void Rehearsal::expect_end(const Job& job) {
  std::optional<TimePoint> end;
  if (job.state == JobState::kCompleting) {
    end = job.eviction ? job.eviction->deadline : core_.now();
    if (job.end_reason == Reason::kResized) end = job.elastic->resize->deadline;
  } else if (job.state == JobState::kRunning) {
    end = run_time_ ? *job.start_time + run_time_(job) : job.limit_time();
    if (job.eviction && (!end || *end > job.eviction->deadline)) end = job.eviction->deadline;
  }
  ends_.set(job.id, end ? std::optional(std::max(*end, core_.now())) : std::nullopt);
}

std::optional<TimePoint> Rehearsal::next_event() const { return earliest(ends_.next(), next_alarm(core_)); }

void Rehearsal::move_to(TimePoint time) {
  core_.set_time(time);
  while (const std::optional<JobId> id = ends_.take_due(time)) {
    const Job& job = core_.job(*id);
    const AttemptEnded report{.attempt = job.key()};
    if (is_active(job.state)) end_job(core_, *id, ending_for({}));
    for (const HostShare& share : Allocation(job.allocation)) {
      if (!share.released) release_host(core_, share.host, report);
    }
  }
}

std::vector<Job> Rehearsal::settle() {
  std::vector<Job> changed;
  do {
    move_to(core_.now());
    advance(core_);
    Changes changes = core_.take_output().changes;
    for (const Job& job : changes.jobs) expect_end(job);
    for (auto* jobs : {&changes.earlier_attempts, &changes.jobs}) std::ranges::move(*jobs, std::back_inserter(changed));
  } while (ends_.next() == core_.now());
  return changed;
}

}  // namespace muster::cluster
