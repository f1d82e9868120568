// What the scheduler promises, over random clusters, policies and workloads. The checks count from the jobs
// themselves, and not from the scheduler's indexes.

#include <algorithm>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "cluster/diagnosis.h"
#include "cluster/forecast.h"
#include "cluster/job_actions.h"
#include "cluster/random_site.h"
#include "cluster/submit.h"
#include "model/elastic.h"
#include "scheduler/placement.h"
#include "scheduler/quota.h"

namespace muster::test {
namespace {

using cluster::Core;
using cluster::first_task_of;
using cluster::TaskKey;

std::vector<const Job*> holders(const Core& core) {
  std::vector<const Job*> jobs;
  for (const auto& [id, job] : core.state().jobs()) {
    if (job.start_time && !has_ended(job.state)) jobs.push_back(&job);
  }
  return jobs;
}

// By host name, with each device's part under its index.
std::map<std::string, Room> free_rooms(const Core& core) {
  std::map<std::string, Room> rooms;
  for (const Host& host : core.inventory().hosts()) rooms[host.config.name] = Room::all_of(host.config);
  for (const Job* job : holders(core)) {
    for (const HostShare& share : job->allocation) rooms[share.host].take(share);
  }
  return rooms;
}

// Whom the job counts for under the limit; absent if that is not about it.
std::optional<std::string> subject(const Limit& limit, const Job& job, const std::string& partition) {
  const std::map<LimitScope, bool> applies{
      {LimitScope::kCluster, true},
      {LimitScope::kAccount, limit.name == "school" || limit.name == job.spec->account},
      {LimitScope::kQos, limit.name == job.spec->qos()},
      {LimitScope::kPartition, limit.name == partition}};
  if (!applies.at(limit.scope)) return std::nullopt;
  if (limit.per == LimitPer::kUser) return std::to_string(job.uid);
  return limit.per == LimitPer::kAccount ? job.spec->account : "";
}

// In thousandths of the limit's unit.
std::int64_t held(const Limit& limit, const Job& job) {
  std::map<Measure, std::int64_t> amounts{{Measure::kJobs, 1000}};
  for (const HostShare& share : job.allocation) {
    amounts[Measure::kNodes] += 1000;
    amounts[Measure::kCpus] += share.cpus.value;
    amounts[Measure::kMemory] += share.memory.value * 1000;
    for (const DeviceShare& device : share.devices) {
      if (limit.gpu_type.empty() || limit.gpu_type == device.type) amounts[Measure::kGpus] += device.amount.value;
    }
  }
  return amounts[limit.measure];
}

void check_no_limit_is_exceeded(const Core& core) {
  for (const auto& [name, room] : free_rooms(core)) {
    RC_ASSERT(room.cpus.value >= 0 && room.memory.value >= 0);
    RC_ASSERT(std::ranges::all_of(room.devices, [](Milli free) { return free.value >= 0; }));
  }
  for (const Limit& limit : core.policy().limits) {
    std::map<std::string, std::int64_t> used;
    for (const Job* job : holders(core)) {
      if (const auto whose = subject(limit, *job, job->partition)) used[*whose] += held(limit, *job);
    }
    for (const auto& [id, job] : core.state().jobs()) {
      const auto whose = subject(limit, job, job.spec->resources->partitions.front());
      if (whose && limit.measure == Measure::kSubmittedJobs && !has_ended(job.state))
        used[*whose] += std::int64_t{job.task_count()} * 1000;
    }
    for (const auto& [whose, amount] : used) RC_ASSERT(amount <= limit.most * 1000);
  }
}

// Running or booked.
std::int64_t places_taken_in_array(const Core& core, const Job& job) {
  return std::ranges::count_if(core.state().records_of(job.submission()), [](const Job* task) {
    return task->booking || (task->start_time && !has_ended(task->state));
  });
}

// One booking too many would cost another its own.
void check_no_throttle_is_overbooked(const Core& core) {
  for (const auto& [id, job] : core.state().jobs()) {
    if (job.booking && job.array && job.array->throttle != 0)
      RC_ASSERT(places_taken_in_array(core, job) <= std::int64_t{job.array->throttle});
  }
}

void check_it_keeps_to_reservations(const Core& core, const Job& job) {
  const Span span{.from = *job.start_time, .until = *job.start_time + job.time_limit};
  const Allocation& kept = job.elastic->core.empty() ? job.allocation : job.elastic->core;
  for (const Reservation& reservation : core.policy().reservations) {
    const auto is_in = [&](const HostShare& share) {
      return reservation.hosts.empty() || share.host == reservation.hosts.front();
    };
    const std::optional<Span> next = reservation.next_span(span.from);
    if (job.spec->reservation() == reservation.name) {
      RC_ASSERT(next->contains(span.from) && span.until <= next->until && std::ranges::all_of(job.allocation, is_in));
    } else if (next && next->overlaps(span)) {
      RC_ASSERT(std::ranges::none_of(kept, is_in));
    }
  }
}

void check_elastic_job(const Core& core, const Job& job) {
  RC_ASSERT(is_a_size(job.spec->resources, totals_of(job.allocation).gpus));
  RC_ASSERT(totals_of(job.elastic->core).gpus == least_size(job.spec->resources));
  for (const HostShare& share : job.allocation) {
    const HostIndex host = core.inventory().index_of(share.host).value();
    RC_ASSERT(core.inventory().hosts()[host].free.has({}));
    RC_ASSERT(std::ranges::min(core.inventory().hosts()[host].free.devices) >= Milli{});
    for (const ReservedHosts& reserved : core.inventory().reservations()) {
      if (reserved.hosts[host] && reserved.config.name != job.spec->reservation())
        RC_ASSERT(!reserved.config.next_span(core.now()).value_or(Span{}).contains(core.now()));
    }
  }
}

std::uint32_t tier_of(const Core& core, const std::string& partition) {
  return core.inventory().find_partition(partition)->config.policy.tier;
}

void check_the_preemption_is_earned(const Core& core, const Job& victim) {
  const Job& winner = core.job(victim.eviction->for_job);
  RC_ASSERT(winner.spec->qos() != "scavenger");
  if (victim.eviction->cause == EvictionCause::kPreemptibleQos) RC_ASSERT(victim.spec->qos() == "scavenger");
  if (victim.eviction->cause == EvictionCause::kHigherTier) {
    RC_ASSERT(tier_of(core, victim.partition) == 1U && tier_of(core, "lab") == 2U &&
              winner.spec->resources->partitions.back() == "lab");
  }
  if (victim.eviction->cause == EvictionCause::kBeyondQuota) {
    Milli gpus;
    for (const Job* job : holders(core)) gpus += job->uid == victim.uid ? gpus_in(job->allocation) : Milli{};
    RC_ASSERT(gpus > whole(core.policy().quota.value()));
  }
  const Seconds grace = core.inventory().find_partition(victim.partition)->config.policy.grace;
  const auto& resize = victim.elastic->resize;
  RC_ASSERT(victim.eviction->deadline >= (resize
                                              ? std::min(resize->time + grace, *victim.start_time + victim.time_limit)
                                              : victim.eviction->time + grace));
}

// On hosts that no other's reservation takes from it. A limit may still stand in the way.
bool has_room_now(const Core& core, const Job& job, const Partition& partition) {
  const std::map<std::string, Room> rooms = free_rooms(core);
  Span span{.from = core.now(), .until = core.now() + job.spec->time_limit.value_or(partition.default_time())};
  if (job.spec->in_reservation)
    span.until = std::min(span.until, core.policy().reservations.back().next_span(core.now())->until);
  const auto room_of = [&](HostIndex index, const Host& host) -> const Room* {
    for (const ReservedHosts& reserved : core.inventory().reservations()) {
      const std::optional<Span> next = reserved.config.next_span(core.now());
      const bool own = job.spec->reservation() == reserved.config.name;
      if (own ? !reserved.hosts[index] : reserved.hosts[index] && next && next->overlaps(span)) return nullptr;
    }
    return &rooms.at(host.config.name);
  };
  return place(make_demand(job.spec->resources, core.inventory()).value(),
               offers_in(partition, core.inventory(), room_of))
      .has_value();
}

// Whole hosts bring all their GPUs, and each further host brings its own.
Milli most_gpus_of(const Core& core, const Job& job) {
  const Resources& resources = job.spec->resources;
  const auto hosts = static_cast<std::uint32_t>(core.inventory().hosts().size());
  const bool per_host = std::ranges::count(resources.devices, DeviceScope::kPerNode, &DeviceRequest::scope) > 0;
  if (resources.exclusive) return whole(4 * hosts);
  if (!resources.devices.empty() && resources.devices.front().kind == "shard") return whole(hosts);
  return per_host && job.requested.nodes < hosts ? whole(resources.devices.front().count * hosts) : least_gpus_of(job);
}

void check_a_limit_is_the_cause(const Core& core, const Diagnosis& diagnosis) {
  const auto limit = std::ranges::find_if(core.policy().limits,
                                          [&](const Limit& each) { return diagnosis.cause.contains(describe(each)); });
  RC_ASSERT(limit != core.policy().limits.end());
  std::int64_t used = 0;
  for (const JobId id : diagnosis.blockers) {
    const Job& other = core.job(id);
    const std::string& partition = other.booking ? other.booking->partition : other.partition;
    RC_ASSERT(subject(*limit, other, partition) == subject(*limit, diagnosis.job, partition));
    if (other.start_time) used += held(*limit, other);
  }
  if (diagnosis.cause.contains(", and it needs ") && !diagnosis.cause.ends_with("more than that")) {
    const std::int64_t scale = limit->measure == Measure::kCpus || limit->measure == Measure::kGpus ? 1 : 1000;
    RC_ASSERT(used + (least_amount_of(*limit, diagnosis.job) * scale) > limit->most * 1000);
  }
  if (limit->measure == Measure::kJobs && !diagnosis.cause.contains("booked")) RC_ASSERT(used == limit->most * 1000);
}

void check_the_cause_is_true(const Core& core, const Job& job, const Diagnosis& diagnosis) {
  const std::string& cause = diagnosis.cause;
  RC_LOG() << "job " << display_id(job) << " waits because " << cause << "\n";
  const auto in_some_partition = [&](bool wanted) {
    return std::ranges::any_of(job.spec->resources->partitions, [&](const std::string& name) {
      return has_room_now(core, job, *core.inventory().find_partition(name)) == wanted;
    });
  };
  if (diagnosis.reason == "BeyondQuota") {
    Milli gpus = most_gpus_of(core, job);
    for (const Job* other : holders(core)) gpus += other->uid == job.uid ? gpus_in(other->allocation) : Milli{};
    RC_ASSERT(gpus > whole(core.policy().quota.value()));
  }
  if (cause.contains("the limit is")) {
    check_a_limit_is_the_cause(core, diagnosis);
  } else if (cause.contains("it would delay")) {
    RC_ASSERT(in_some_partition(true) && core.job(diagnosis.blockers.at(0)).booking.has_value());
  } else if (cause.contains("backfill is off")) {
    RC_ASSERT(!core.policy().scheduling.backfill && in_some_partition(true));
  } else if (cause.contains("to be stopped first")) {
    RC_ASSERT(core.job(diagnosis.blockers.at(0)).eviction->for_job == job.id);
  } else if (cause.contains("--begin")) {
    RC_ASSERT(job.spec->begin > core.now());
  } else if (cause.starts_with("its array")) {
    RC_ASSERT(places_taken_in_array(core, job) >= std::int64_t{job.array->throttle});
  } else if (cause.starts_with("its reservation course begins")) {
    RC_ASSERT(!core.policy().reservations.back().next_span(core.now())->contains(core.now()));
  } else {
    RC_ASSERT(cause.contains("it needs") || cause.contains("it would run into"));
    RC_ASSERT(in_some_partition(false));
  }
}

// On a plain copy of the whole core, where every job uses all its time.
std::optional<TimePoint> actual_start(Core core, TaskKey task, TimePoint last) {
  core.needs_scheduling = true;  // As the controller does each minute, since jobs age.
  cluster::Rehearsal rehearsal(std::move(core));
  for (std::optional<TimePoint> time = rehearsal.core().now(); time && *time <= last; time = rehearsal.next_event()) {
    rehearsal.move_to(*time);
    for (const Job& job : rehearsal.settle()) {
      if (job.start_time && first_task_of(job) == task) return job.start_time;
    }
  }
  return std::nullopt;
}

void check_why(const Core& core, const Job& job) {
  const JobRef ref{.id = job.submission(), .tasks = job.array ? IndexSet(job.array->tasks.front()) : IndexSet()};
  const Diagnosis diagnosis = diagnose(core, ref, cluster::Effort::kSuggestions).value();
  check_the_cause_is_true(core, job, diagnosis);
  if (diagnosis.estimate)
    RC_ASSERT(actual_start(core, first_task_of(job), *diagnosis.estimate->time) == diagnosis.estimate->time);
  for (const Suggestion& suggestion : diagnosis.suggestions) {
    RC_LOG() << "with " << suggestion.change << "\n";
    Core changed = core;
    if (suggestion.edits.empty()) {
      const auto gpus =
          static_cast<std::uint32_t>(std::stoul(suggestion.command.substr(suggestion.command.find("--gpus") + 6)));
      const std::chrono::days days(std::stoul(suggestion.command.substr(suggestion.command.find("--for") + 5)));
      changed.put_petition(
          {.id = 1, .state = PetitionState::kGranted, .uid = job.uid, .gpus = gpus, .until = core.now() + days});
    } else {
      RC_ASSERT(change_jobs(changed, {.uid = job.uid}, {.filter = {.jobs = {ref}}, .action = EditJob{suggestion.edits}})
                    .value()
                    .failures.empty());
    }
    RC_ASSERT(actual_start(std::move(changed), first_task_of(job), suggestion.start) == suggestion.start);
    if (diagnosis.estimate) RC_ASSERT(suggestion.start < *diagnosis.estimate->time);
  }
}

class Workload {
 public:
  explicit Workload(std::uint32_t seed, bool with_elastic_jobs = false)
      : with_elastic_jobs_(with_elastic_jobs),
        site_(seed),
        rehearsal_(cluster::Rehearsal::fresh_core(site_.config(), RandomSite::kOpening), [](const Job& job) {
          return Milliseconds(job.time_limit / std::array{1, 1, 2, 10}.at(std::to_underlying(job.id) % 4));
        }) {
    RC_LOG() << "seed " << seed << "\n";
  }

  [[nodiscard]] Core& core() { return rehearsal_.core(); }

  void submit_one() {
    const TimePoint time = core().now() + std::chrono::minutes(site_.one_in(2) ? 0 : site_.below(40));
    while (rehearsal_.next_event().value_or(time) < time) go_to(*rehearsal_.next_event());
    rehearsal_.move_to(time);
    if (const auto submitted =
            submit(core(), {.uid = site_.user()},
                   with_elastic_jobs_ && site_.one_in(3) ? site_.elastic_request() : site_.request())) {
      const Job& job = core().job(submitted->job);
      for (std::uint32_t task = 0; task < job.task_count(); ++task)
        unstarted_.emplace(job.id, job.array ? task + 1 : 0);
    }
    go_to(time);
  }

  void drain() {
    const TimePoint end = core().now() + std::chrono::days(400);
    while (core().relations().waiting_jobs() > 0 && rehearsal_.next_event().value_or(end) < end)
      go_to(*rehearsal_.next_event());
    for (const auto& [id, job] : core().state().jobs()) {
      if (job.state == JobState::kPending)
        RC_FAIL(display_id(job) + " never starts: " + diagnose(core(), {.id = id}, {})->cause);
    }
    RC_ASSERT(unstarted_.empty());
  }

  [[nodiscard]] const Job* some_waiting_job() {
    std::vector<const Job*> waiting;
    for (const auto& [id, job] : core().state().jobs()) {
      if (job.state == JobState::kPending) waiting.push_back(&job);
    }
    return waiting.empty() ? nullptr : waiting[site_.below(static_cast<std::uint32_t>(waiting.size()))];
  }

 private:
  void go_to(TimePoint time) {
    rehearsal_.move_to(time);
    for (const Job& job : rehearsal_.settle()) follow(job);
    check_no_limit_is_exceeded(core());
    check_no_throttle_is_overbooked(core());
    for (const JobId id : core().state().elastic()) check_elastic_job(core(), core().job(id));
    for (const auto& [task, promised] : promises_) {
      if (promised <= time)
        RC_FAIL("the booking of job " + std::to_string(std::to_underlying(task.first)) + " was not kept");
    }
  }

  void follow(const Job& job) {
    RC_ASSERT(job.attempt < 150U);  // Each resize or preemption has some other job's arrival or end as its cause.
    if (job.state == JobState::kRunning && job.start_time == core().now()) check_it_keeps_to_reservations(core(), job);
    if (job.eviction && job.eviction->time == core().now() && !has_ended(job.state))
      check_the_preemption_is_earned(core(), job);
    if (job.start_time) {
      unstarted_.erase(first_task_of(job));
      promises_.erase(first_task_of(job));
    }
    // Others give way to the jobs that could preempt them, or have asked to.
    if (job.booking && job.booking->firm && job.spec->nice == 0 &&
        tier_of(core(), job.booking->partition) == tier_of(core(), "lab")) {
      TimePoint& promised = promises_.try_emplace(first_task_of(job), job.booking->time).first->second;
      RC_ASSERT(job.booking->time <= promised);
      promised = job.booking->time;
    }
  }

  bool with_elastic_jobs_;
  RandomSite site_;
  cluster::Rehearsal rehearsal_;
  std::set<TaskKey> unstarted_;
  std::map<TaskKey, TimePoint> promises_;
};

std::uint32_t any_seed() { return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>())); }

RC_GTEST_PROP(Sharing, LimitsAndBookingsHoldAndEveryJobStarts, ()) {
  Workload workload(any_seed());
  for (int i = 0; i < 40; ++i) workload.submit_one();
  workload.drain();
}

RC_GTEST_PROP(Sharing, AllThatHoldsAmongElasticJobsToo, ()) {
  Workload workload(any_seed(), true);
  for (int i = 0; i < 25; ++i) workload.submit_one();
  workload.drain();
}

RC_GTEST_PROP(Sharing, EveryReasonEstimateAndSuggestionIsTrue, ()) {
  Workload workload(any_seed());
  for (int i = 1; i <= 18; ++i) {
    workload.submit_one();
    for (const auto& [id, job] : workload.core().state().jobs()) {
      if (job.state != JobState::kPending) continue;
      const JobRef ref{.id = job.submission(), .tasks = job.array ? IndexSet(job.array->tasks.front()) : IndexSet()};
      check_the_cause_is_true(workload.core(), job,
                              diagnose(workload.core(), ref, cluster::Effort::kCauseOnly).value());
    }
    if (const Job* job = i % 9 == 0 ? workload.some_waiting_job() : nullptr) check_why(workload.core(), *job);
  }
}

}  // namespace
}  // namespace muster::test
