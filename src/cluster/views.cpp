#include "cluster/views.h"

#include <algorithm>

#include "base/hostlist.h"
#include "cluster/access.h"
#include "cluster/notice_text.h"
#include "cluster/pilots.h"
#include "scheduler/priority.h"

namespace muster::cluster {
namespace {

// Weights are rough sizes in bytes. Looking at a job that is left out counts a little too.
constexpr std::size_t kPageWeight = std::size_t{128} * 1024;
constexpr std::size_t kLookWeight = 32;
constexpr std::size_t kRecordWeight = 128;

constexpr std::size_t kSmallPageJobs = 256;
constexpr std::size_t kSmallPages = 64;

std::size_t weight_of(const Resources& resources) {
  return resources.constraint.size() + resources.required_hosts.size() + resources.excluded_hosts.size() +
         resources.task_hosts.size();
}

std::size_t weight_of(const Job& job) {
  const JobSpec& spec = *job.spec;
  std::size_t weight = kRecordWeight * (1 + job.allocation.size() + job.dependencies.conditions.size());
  weight += weight_of(spec.resources);
  for (const std::string* text :
       {&spec.name, &spec.comment.str(), &spec.command, &spec.work_dir, &spec.streams.output}) {
    weight += text->size();
  }
  for (const RecordedOption& option : spec.recorded) weight += option.value.size();
  return weight + job.task_count();
}

std::set<JobId> named_records(const ClusterState& state, std::span<const JobRef> refs) {
  std::set<JobId> named;
  for (const JobRef& ref : refs) {
    if (ref.tasks.size() != 1) {
      for (const Job* record : state.records_of(ref.id)) named.insert(record->id);
    } else if (const Job* task = state.find_task(ref.id, ref.tasks.front())) {
      named.insert(task->id);
    }
  }
  return named;
}

const Job* worst_record(const Core& core, JobId id) {
  const auto badness = [](const Job* job) {
    return std::pair(job->exit.shell_status(), job->state != JobState::kCompleted);
  };
  return std::ranges::max(core.state().records_of(id), {}, badness);
}

bool is_preemptible(const Partition& partition, const Inventory& inventory) {
  const Policy& policy = inventory.policy();
  const PartitionPolicy& own = partition.config.policy;
  const auto is_outranked = [&](HostIndex host) { return inventory.hosts()[host].top_tier > own.tier; };
  const bool has_quota =
      policy.quota || std::ranges::any_of(policy.accounts, [](const auto& each) { return each.quota.has_value(); });
  return own.preemption != Preemption::kNever &&
         ((has_quota && !own.outside_quota) || std::ranges::any_of(policy.qos, &QosConfig::preemptible) ||
          std::ranges::any_of(partition.hosts, is_outranked));
}

// `hosts` are the inventory's, from the one at `first`.
void mark_planned(const Core& core, std::size_t first, std::span<HostView> hosts) {
  for (const JobId id : core.state().booked()) {
    for (const HostShare& share : core.job(id).booking->allocation) {
      const auto index = core.inventory().index_of(share.host);
      if (!index || *index < first || *index - first >= hosts.size()) continue;
      hosts[*index - first].planned = hosts[*index - first].jobs == 0;
    }
  }
}

}  // namespace

PageBuilder::PageBuilder(const Core& core, const JobFilter& filter)
    : core_(core),
      explainer_(core.state(), core.now()),
      page_{.cluster = core.settings().name, .most_host_cpus = core.inventory().most_host_cpus()},
      look_weight_(kLookWeight + ((filter.names.size() + filter.hosts.size()) / 16)) {
  for (const JobRef& ref : filter.jobs) named_.emplace(ref.id, &ref);
  if (named_.empty()) page_.jobs.reserve(std::min(core.state().jobs().size(), kPageWeight / kRecordWeight));
}

bool PageBuilder::has_room_for(JobId id) {
  const bool full = weight_ >= kPageWeight || (most_jobs && page_.jobs.size() >= *most_jobs);
  if (id != last_ && full) {
    page_.more_after = last_;
    return false;
  }
  last_ = id;
  weight_ += look_weight_;
  return true;
}

JobView* PageBuilder::add(const Job& job, const Job* live) {
  bool whole = named_.empty();
  std::vector<std::uint32_t> tasks;
  for (const JobId id : {job.id, job.submission()}) {
    for (auto [entry, end] = named_.equal_range(id); entry != end; ++entry) {
      const IndexSet& named_tasks = entry->second->tasks;
      whole = whole || named_tasks.empty();
      if (!job.array || id != job.submission()) continue;
      std::ranges::copy(job.array->tasks.intersection(named_tasks).indices(), std::back_inserter(tasks));
    }
  }
  if (!whole && tasks.empty()) return nullptr;

  JobView& view = page_.jobs.emplace_back();
  view.job = job;
  view.reason = job.end_reason;
  if (job.state == JobState::kPending && live != nullptr && live->state == JobState::kPending)
    describe_waiting(*live, view);
  if (!whole) view.job.array->tasks = IndexSet(std::move(tasks));
  weight_ += weight_of(view.job);
  return &view;
}

void PageBuilder::describe_waiting(const Job& job, JobView& view) {
  Explanation why = explainer_.explain_briefly(job);
  view.reason = why.reason;
  if (why.counter) view.reason_word = reason_word(why, core_.policy());
  if (why.reason == Reason::kPilot) view.reason_word = pilot_reason_word(core_, *why.applicant);
  view.unavailable_hosts = std::move(why.unavailable_hosts);
  if (!fair_share_) fair_share_ = core_.shares_to_show();
  view.priority = priority_parts(job, *fair_share_, core_.policy(), core_.now());
  view.job.known_priority = sum_of(*view.priority);
  if (!with_priorities || !job.eligible_time) view.priority.reset();
}

void PageBuilder::add_private_parts(Payload payload) {
  weight_ += payload.submit_line.size() + payload.modules.size();
  page_.jobs.back().submit_line = std::move(payload.submit_line);
  page_.jobs.back().modules = std::move(payload.modules);
}

bool PageBuilder::add_step(Step step) {
  JobView& view = page_.jobs.back();
  return add_to_page(std::move(step), weight_, view.steps, view.more_steps_from);
}

bool add_to_page(Step step, std::size_t& weight, std::vector<Step>& steps, std::optional<StepId>& more_from) {
  // Steps may run over, so that the last job of a page seldom needs a request of its own.
  if (weight >= 2 * kPageWeight) {
    more_from = step.id;
    return false;
  }
  weight += (kRecordWeight * (1 + step.allocation.size())) + step.spec.name.size() + weight_of(step.spec.resources);
  steps.push_back(std::move(step));
  return true;
}

std::optional<std::set<JobId>> few_candidates(const Core& core, const JobFilter& filter) {
  if (!filter.jobs.empty()) return named_records(core.state(), filter.jobs);
  if (filter.users.empty() || filter.states.empty() || std::ranges::any_of(filter.states, has_ended))
    return std::nullopt;
  // Each page collects them anew.
  constexpr std::size_t kMost = 8192;
  std::size_t count = 0;
  for (const Uid uid : filter.users) count += core.relations().unfinished_jobs_of(uid);
  if (count > std::min(kMost, core.state().jobs().size() / 16)) return std::nullopt;
  std::set<JobId> theirs;
  for (const Uid uid : filter.users) {
    for (const JobId id : core.relations().records_of(uid, Relations::Which::kUnfinished)) theirs.insert(id);
  }
  return theirs;
}

JobPage list_jobs(const Core& core, const ListJobs& query) {
  PageBuilder page(core, query.filter);
  page.with_priorities = query.with_priorities;
  const auto consider = [&](const Job& job) {
    if (!page.has_room_for(job.id)) return false;
    if (!query.filter.admits(job) || page.add(job) == nullptr || !query.with_steps) return true;
    for (const Step* step : core.steps_of(job.id)) {
      if (!page.add_step(*step)) break;
    }
    return true;
  };

  const std::map<JobId, Job>& jobs = core.state().jobs();
  const std::optional<std::set<JobId>> few = few_candidates(core, query.filter);
  if (!few) {
    // A small page stays in the processor's cache at both ends. But each waits a turn, so a long queue has large ones.
    page.most_jobs = std::max(kSmallPageJobs, jobs.size() / kSmallPages);
    auto entry = jobs.upper_bound(query.after);
    while (entry != jobs.end() && consider(entry->second)) ++entry;
    return page.finish();
  }
  for (auto id = few->upper_bound(query.after); id != few->end() && consider(jobs.at(*id)); ++id) {
  }
  JobPage finished = page.finish();
  finished.unknown_job = !query.filter.jobs.empty() && std::ranges::none_of(query.filter.jobs, [&](const JobRef& ref) {
    return jobs.contains(ref.id);
  });
  return finished;
}

Result<std::optional<JobView>> reached(const Core& core, const AwaitJob& query) {
  const JobId id = query.job;
  const Milestone milestone = query.milestone;
  const Job* job = query.task ? core.state().find_task(id, *query.task) : core.state().find(id);
  if (job == nullptr) return unknown_job({.id = id, .tasks = query.task ? IndexSet(*query.task) : IndexSet()});
  if (query.attempt && job->attempt > *query.attempt) return JobView{.job = *job};
  const ArrayTally* array = query.task ? nullptr : core.state().find_array(id);
  if (array != nullptr && milestone == Milestone::kEnded) {
    if (!array->has_ended()) return std::nullopt;
    job = worst_record(core, id);
  }
  if (job->state == JobState::kPending) return std::nullopt;
  if (milestone != Milestone::kStarted && is_active(job->state)) return std::nullopt;
  if (milestone == Milestone::kEnded && !has_ended(job->state)) return std::nullopt;
  return JobView{
      .job = *job, .reason = job->end_reason, .preemption = job->eviction ? eviction_text(core, *job->eviction) : ""};
}

HostView describe_host(const Core& core, const Host& host) {
  const auto completing = [&](JobId id) { return core.job(id).state == JobState::kCompleting; };
  const AgentLink& link = core.links().at(host.config.name);
  HostView shown{.config = host.config,
                 .status = host.status,
                 .responding = link.connected && !link.unchecked,
                 .completing = std::ranges::any_of(host.jobs, completing),
                 .jobs = static_cast<std::uint32_t>(host.jobs.size()),
                 .cpus_used = host.whole.cpus - host.free.cpus,
                 .memory_used = host.whole.memory - host.free.memory};
  for (std::size_t i = 0; i < host.free.devices.size(); ++i)
    shown.devices_used.push_back(host.in_service.devices[i] - host.free.devices[i]);
  for (const ReservedHosts& reserved : core.inventory().reservations()) {
    const std::optional<Span> span = reserved.config.next_span(core.now());
    if (shown.maintenance || !span || !span->contains(core.now())) continue;
    if (!reserved.hosts[*core.inventory().index_of(host.config.name)]) continue;
    shown.reservation = reserved.config.name;
    shown.maintenance = reserved.config.maintenance;
  }
  return shown;
}

ClusterView describe_cluster(const Core& core, const DescribeCluster& query) {
  const std::span<const Host> all = core.inventory().hosts();
  const auto is_past = [&](const Host& host) { return !host_name_less(query.after, host.config.name); };
  const std::size_t first = query.after.empty() ? 0 : std::ranges::partition_point(all, is_past) - all.begin();
  const std::size_t count = std::min<std::size_t>(all.size() - first, query.most_hosts.value_or(UINT32_MAX));
  ClusterView view{.settings = core.settings(), .time = core.now(), .more_hosts = first + count < all.size()};
  for (const Host& host : all.subspan(first, count)) view.hosts.push_back(describe_host(core, host));
  mark_planned(core, first, view.hosts);
  if (!query.after.empty()) return view;
  for (const Partition& partition : core.inventory().partitions()) {
    view.partitions.push_back({.config = partition.config,
                               .state = partition.state,
                               .preemptible = is_preemptible(partition, core.inventory())});
  }
  std::ranges::copy_if(core.policy().reservations, std::back_inserter(view.reservations),
                       [&](const Reservation& reservation) { return reservation.next_span(core.now()).has_value(); });
  return view;
}

}  // namespace muster::cluster
