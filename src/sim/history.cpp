#include "sim/history.h"

#include <algorithm>
#include <set>

#include "model/config_entry.h"

namespace muster::sim {
namespace {

struct PastJob {
  TraceJob job;
  std::vector<Run> runs;
};

// What held it back before it became eligible is already in its arrival.
std::shared_ptr<const JobSpec> replayable(JobSpec spec) {
  spec.requeue = spec.requeue && spec.kind == JobKind::kBatch;
  spec.kind = JobKind::kBatch;
  spec.resources.edit().elasticity.reset();  // How its speed follows its size is not known.
  spec.begin = spec.deadline = std::nullopt;
  spec.timeout_requeues = 0;
  return std::make_shared<const JobSpec>(std::move(spec));
}

TraceJob trace_job_of(const Job& job) {
  const bool throttled = job.array && job.array->throttle != 0;
  return {.arrival = std::min(job.eligible_time.value_or(job.submit_time), *job.start_time),
          .time_limit = job.spec->time_limit,
          .uid = job.uid,
          .gid = job.gid,
          .spec = replayable(*job.spec),
          .array = throttled ? job.submission() : JobId{},
          .throttle = throttled ? job.array->throttle : 0};
}

auto place_of(const Job& job) { return std::tuple(job.submission(), job.array ? job.array->tasks.front() : 0); }

}  // namespace

History history_of(std::vector<Job> attempts, TimePoint now) {
  std::ranges::sort(attempts, {}, [](const Job& job) { return std::pair(place_of(job), job.attempt); });
  History history;
  std::vector<PastJob> past;
  const Job* last = nullptr;
  for (const Job& job : attempts) {
    const bool goes_on = last != nullptr && last->id == job.id &&
                         (last->end_reason == Reason::kPreempted || last->end_reason == Reason::kResized);
    if (!job.start_time) {
      if (!goes_on) history.workload.left_out += job.task_count();
      continue;
    }
    if (!goes_on) past.push_back({.job = trace_job_of(job)});
    const Span span = past.back().runs.emplace_back(run_of(0, job, job.end_time.value_or(now))).span;
    // An elastic job is replayed for as long as it ran at all its sizes.
    const Milliseconds before =
        goes_on && last->end_reason == Reason::kResized ? past.back().job.run_time : Milliseconds{};
    past.back().job.run_time = before + std::max(span.until - span.from - job.suspended_for, Milliseconds{1});
    last = &job;
  }

  std::ranges::stable_sort(past, {}, [](const PastJob& each) { return each.job.arrival; });
  for (PastJob& each : past) {
    for (Run& run : each.runs) run.job = history.workload.jobs.size();
    history.actual.runs.insert(history.actual.runs.end(), each.runs.begin(), each.runs.end());
    history.workload.jobs.push_back(std::move(each.job));
  }
  return history;
}

Config config_of(const ClusterView& cluster, Policy policy) {
  Config config{.settings = cluster.settings, .policy = std::move(policy)};
  for (const HostView& host : cluster.hosts) {
    for (Device& device : config.hosts.emplace_back(host.config).devices) device.out_of_service.clear();
  }
  for (const PartitionView& partition : cluster.partitions) config.partitions.push_back(partition.config);
  return config;
}

Config with_rules_of(Config file, const Config& present) {
  const Result<ConfigEntry> entries = ConfigEntry::parse(file.text);
  if (!entries || entries->elements_of("partitions").empty()) file.partitions = present.partitions;
  file.hosts = present.hosts;
  return file;
}

void reconcile(Workload& workload, Config& config) {
  Policy& policy = config.policy;
  const auto is_gone = [&](const std::string& name) {
    return std::ranges::count(config.partitions, name, &PartitionConfig::name) == 0;
  };
  std::set<std::pair<std::string, Uid>> payers;
  for (TraceJob& job : workload.jobs) {
    JobSpec spec = *job.spec;
    std::erase_if(spec.resources.edit().partitions, is_gone);
    if (!policy.accounts.empty() && policy.find_account(spec.account) == nullptr) spec.account.clear();
    const bool keeps_qos = policy.qos.empty() || policy.find_qos(spec.qos()) != nullptr;
    spec.in_reservation =
        spec.in_reservation && std::ranges::count(policy.reservations, spec.reservation(), &Reservation::name) > 0;
    std::erase_if(spec.recorded, [&](const RecordedOption& option) {
      return (option.name == "qos" && !keeps_qos) || (option.name == "reservation" && !spec.in_reservation);
    });
    payers.emplace(spec.account, job.uid);
    job.spec = std::make_shared<const JobSpec>(std::move(spec));
  }
  for (const auto& [name, uid] : payers) {
    const auto account = std::ranges::find(policy.accounts, name, &AccountConfig::name);
    if (account != policy.accounts.end()) account->members.push_back(workload.look_up(uid).name);
  }
}

}  // namespace muster::sim
