#include "cluster/idle_gpus.h"

#include <algorithm>

#include <fmt/core.h>

#include "cluster/lifecycle.h"

namespace muster::cluster {
namespace {

// A host that has been silent for longer may have been busy meanwhile.
constexpr Seconds kLongestGap{30};

void follow(Idleness& idleness, const HostShare& share, const Sample& sample, const IdlePolicy& policy, TimePoint now) {
  for (const DeviceShare& device : share.devices) {
    const auto reading = std::ranges::find(sample.devices, device.id, &DeviceReading::id);
    const bool idle = device.kind == kGpu && reading != sample.devices.end() &&
                      reading->load_percent.value_or(policy.below_percent) < policy.below_percent;
    if (idle) {
      idleness.spells.try_emplace({share.host, device.index}, Idleness::Spell{.since = now}).first->second.last_seen =
          now;
    } else {
      idleness.spells.erase({share.host, device.index});
    }
  }
}

std::size_t device_count(const Job& job) {
  std::size_t count = 0;
  for (const HostShare& share : job.allocation) count += share.released ? 0 : share.devices.size();
  return count;
}

void warn(Core& core, const Job& job, const std::string& text) {
  core.send(job.allocation.front().host, Notify{.attempt = job.key(), .text = text});
  core.change_job(job.id, [&](Job& changed) { changed.problem = text; });
}

// Only a job that uses none of its GPUs is ended, and only after it has had the whole of its notice.
void judge(Core& core, const Job& job, Idleness& idleness, const IdlePolicy& policy) {
  const auto is_long = [&](const auto& entry) { return core.now() - entry.second.since >= policy.warn_after; };
  const auto idle = static_cast<std::size_t>(std::ranges::count_if(idleness.spells, is_long));
  const bool all = idle == device_count(job);
  if (!all) idleness.warned_of_all = false;
  if (idle == 0) idleness.warned.reset();
  if (idle == 0) return;

  const std::string span = format_duration(policy.warn_after);
  const bool requeues = policy.requeue && may_run_again(job);
  if (all && !std::exchange(idleness.warned_of_all, true)) {
    idleness.warned = core.now();
    const std::string outlook =
        policy.reclaim_after
            ? fmt::format("unless that changes, it will be {} in {}", requeues ? "requeued" : "cancelled",
                          format_duration(*policy.reclaim_after - policy.warn_after))
            : fmt::format("if it is done with them, `scancel {}` frees them", job.id);
    warn(core, job, fmt::format("job {} has left its GPUs idle for {}; {}", job.id, span, outlook));
  } else if (!idleness.warned) {
    idleness.warned = core.now();
    warn(core, job,
         fmt::format("job {} has left {} of its {} GPUs idle for {}; next time, ask for fewer", job.id, idle,
                     device_count(job), span));
  } else if (all && policy.reclaim_after &&
             core.now() - *idleness.warned >= *policy.reclaim_after - policy.warn_after) {
    core.change_job(job.id, [&](Job& changed) {
      changed.problem = "its GPUs were reclaimed after being idle for " + format_duration(*policy.reclaim_after);
    });
    end_job(core, job.id,
            {.outcome = requeues ? JobState::kRequeued : JobState::kCancelled, .reason = Reason::kIdleDevices});
  }
}

}  // namespace

void mind_idle_gpus(Core& core, const std::string& host, const Sample& sample) {
  const auto minds = [](const Partition& partition) { return partition.config.idle_gpus.has_value(); };
  if (core.idleness.empty() && std::ranges::none_of(core.inventory().partitions(), minds)) return;
  for (const JobId id : std::set(core.inventory().find_host(host)->jobs)) {
    const Job& job = core.job(id);
    const Partition* partition = core.inventory().find_partition(job.partition);
    if (partition == nullptr || !partition->config.idle_gpus || job.state != JobState::kRunning ||
        !asks_for_devices(job)) {
      core.idleness.erase(id);
      continue;
    }
    Idleness& idleness = core.idleness[id];
    std::erase_if(idleness.spells,
                  [&](const auto& entry) { return core.now() - entry.second.last_seen > kLongestGap; });
    follow(idleness, *share_on(job.allocation, host), sample, *partition->config.idle_gpus, core.now());
    judge(core, job, idleness, *partition->config.idle_gpus);
  }
}

}  // namespace muster::cluster
