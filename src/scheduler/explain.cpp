#include "scheduler/explain.h"

#include <algorithm>

#include "scheduler/admission.h"
#include "scheduler/placement.h"
#include "scheduler/schedule.h"
#include "scheduler/task_tally.h"

namespace muster {
namespace {

Reason why_not_eligible(const Job& job) {
  if (job.is_barred()) return Reason::kBarred;
  if (job.hold != Hold::kNone) return job.hold == Hold::kByUser ? Reason::kHeldByUser : Reason::kHeldByAdmin;
  switch (job.dependencies.verdict()) {
    case Verdict::kFailed: return Reason::kDependencyNeverSatisfied;
    case Verdict::kUnfulfilled: return Reason::kDependency;
    case Verdict::kFulfilled: break;
  }
  return Reason::kBeginTime;
}

// Returns one of the reservations that are in the way: for maintenance, if there is such.
const ReservedHosts* take_out_reserved(const Planner& planner, const Applicant& applicant, HostSet& hosts) {
  if (planner.cluster().inventory.reservations().empty()) return nullptr;
  const Span span = planner.span_from(applicant, planner.now());
  const ReservedHosts* in_way = nullptr;
  for (const HostIndex host : hosts.list()) {
    const ReservedHosts* reserved = planner.reservation_in_way(applicant, host, span);
    if (reserved == nullptr) continue;
    hosts.set(host, false);
    if (in_way == nullptr || reserved->config.maintenance) in_way = reserved;
  }
  return in_way;
}

// What would keep the queue's jobs waiting even in an idle cluster.
Explanation find_obstacle(const Resources& resources, const Queue& queue, const Planner& planner) {
  const Inventory& inventory = planner.cluster().inventory;
  const std::vector<const Partition*> partitions = open_partitions(resources, inventory);
  std::set<HostIndex> unavailable;
  for (const Partition* partition : partitions) {
    if (!queue.demand) break;
    const Hosts which = partition->config.most_pilots > 0 ? Hosts::kAll : Hosts::kInService;
    HostSet hosts = partition->host_set;
    if (which == Hosts::kInService) (hosts &= planner.hosts_in_service()) &= *queue.demand->capable;
    if (fits_when_idle(*queue.demand, hosts, inventory, which)) return {};
    for (const HostIndex index : partition->hosts) {
      const Host& host = inventory.hosts()[index];
      if (!host.takes_jobs() || host.in_service != host.whole) unavailable.insert(index);
    }
  }
  if (!planner.cluster().admit(resources)) return {.reason = Reason::kBadConstraints};
  if (unavailable.empty()) return {.reason = Reason::kPartitionDown};
  return {.reason = Reason::kHostsUnavailable,
          .unavailable_hosts = inventory.hostlist(std::vector(unavailable.begin(), unavailable.end()))};
}

Explanation for_limit(const Applicant& applicant, const Limit& limit, const Policy& policy) {
  const auto index = static_cast<std::uint32_t>(&limit - policy.limits.data());
  return {.reason = Reason::kLimit,
          .counter = *std::ranges::find(applicant.counters, index, &Counter::limit),
          .applicant = applicant};
}

// Whether the pilots that run could take it, once they are free and if they last.
bool suits_running_pilots(const Planner& planner, const Applicant& applicant, HostSet usable) {
  const TimePoint end = planner.span_from(applicant, planner.now()).until;
  for (const HostIndex host : applicant.partition->hosts) {
    if (!planner.cluster().inventory.hosts()[host].config.lasts_until(end)) usable.set(host, false);
  }
  return planner.fits_when_idle(applicant, usable);
}

// Of the reasons in a job's partitions, the one that is likely to pass soonest is shown.
int persistence(Reason reason) {
  switch (reason) {
    case Reason::kPriority: return 0;
    case Reason::kBeyondQuota: return 1;
    case Reason::kLimit: return 2;
    case Reason::kHostsReserved:
    case Reason::kMaintenance: return 3;
    default: return 4;
  }
}

bool only_resources_matter(const Inventory& inventory) {
  const auto has_pilots = [](const Partition& partition) { return partition.config.most_pilots > 0; };
  return inventory.reservations().empty() && inventory.policy().limits.empty() && !has_levels(inventory) &&
         std::ranges::none_of(inventory.partitions(), has_pilots);
}

}  // namespace

const Planner& Explainer::planner() {
  if (planner_) return *planner_;
  planner_.emplace(cluster_, now_).take_in_bookings();
  return *planner_;
}

Explanation Explainer::explain(const Job& job) {
  if (job.state != JobState::kPending) return {.reason = job.end_reason};
  if (!job.eligible_time) return {.reason = why_not_eligible(job)};
  if (tasks_allowed(cluster_, job) == 0) return {.reason = Reason::kArrayTaskLimit};
  const Queue& queue = cluster_.queues().at(job.spec->resources);
  if (const Explanation& lasting = lasting_obstacle(job.spec->resources, queue); lasting.reason != Reason::kNone)
    return lasting;
  if (job.booking) {
    Explanation own = examine(job, *queue.demand);
    if (own.reason == Reason::kPriority) own.reason = Reason::kResources;
    return own;
  }
  const auto [entry, added] = lines_.try_emplace(&queue.lines.at(Terms::of(job)));
  if (added) entry->second = examine(job, *queue.demand);
  Explanation shared = entry->second;
  if (shared.applicant) shared.applicant->job = &job;
  if (shared.reason == Reason::kPriority && cluster_.booked().empty()) shared.reason = Reason::kResources;
  return shared;
}

Explanation Explainer::explain_briefly(const Job& job) {
  if (!only_resources_matter_) only_resources_matter_ = only_resources_matter(cluster_.inventory);
  if (!*only_resources_matter_ || job.state != JobState::kPending || !job.eligible_time || job.array || job.booking ||
      job.spec->in_reservation)
    return explain(job);
  const auto [entry, added] = brief_.try_emplace(&*job.spec->resources);
  if (added) (entry->second = explain(job)).applicant.reset();
  return entry->second;
}

const Explanation& Explainer::lasting_obstacle(const Resources& resources, const Queue& queue) {
  const auto [entry, added] = lasting_.try_emplace(&queue);
  if (added) entry->second = find_obstacle(resources, queue, planner());
  return entry->second;
}

Explanation Explainer::examine(const Job& job, const Demand& demand) {
  std::optional<Explanation> best;
  for (const Partition* partition : open_partitions(job.spec->resources, cluster_.inventory)) {
    const bool is_booked_there = job.booking && job.booking->partition == partition->config.name;
    const std::optional<Applicant> applicant =
        is_booked_there ? planner().booked_applicant(job) : planner().applicant(job, demand, *partition);
    if (!applicant) {
      const ReservedHosts* own = cluster_.inventory.find_reservation(job.spec->reservation());
      return {.reason = own != nullptr && own->config.next_span(now_) ? Reason::kReservationToCome
                                                                      : Reason::kReservationDeleted};
    }
    Explanation here = examine(*applicant);
    if (is_booked_there) return here;
    if (!best || persistence(here.reason) < persistence(best->reason)) best = std::move(here);
  }
  return *best;
}

bool Explainer::fits_in_service(const Applicant& applicant, const HostSet& usable) {
  const auto [entry, added] = fits_.try_emplace({applicant.demand, applicant.partition, applicant.reservation});
  if (added) entry->second = planner().fits_when_idle(applicant, usable);
  return entry->second;
}

Explanation Explainer::examine(const Applicant& applicant) {
  const Planner& plan = planner();
  const Inventory& inventory = cluster_.inventory;
  HostSet hosts = plan.usable_hosts(applicant);
  if (applicant.partition->config.most_pilots > 0) {
    if (plan.full_counter(applicant) == nullptr && !suits_running_pilots(plan, applicant, hosts))
      return {.reason = Reason::kPilot, .applicant = applicant};
  } else if (!fits_in_service(applicant, hosts)) {
    std::vector<HostIndex> lacking = applicant.partition->hosts;
    std::erase_if(lacking, [&](HostIndex host) -> bool { return hosts[host]; });
    return {.reason = Reason::kHostsUnavailable, .unavailable_hosts = inventory.hostlist(lacking)};
  }
  if (const Counter* counter = plan.full_counter(applicant))
    return {.reason = Reason::kLimit, .counter = *counter, .applicant = applicant};

  if (inventory.reservations().empty() && applicant.counters.empty() && !has_levels(inventory))
    return {.reason = Reason::kPriority, .applicant = applicant};

  const ReservedHosts* in_way = take_out_reserved(plan, applicant, hosts);
  const Placed placed = plan.place_at(applicant, now_, {.no_bookings = true});
  if (!placed && placed.error() != nullptr) return for_limit(applicant, *placed.error(), cluster_.policy());
  if (!placed && in_way != nullptr &&
      (!plan.fits_when_idle(applicant, hosts) ||
       plan.place_at(applicant, now_, {.no_bookings = true, .no_reservations = true}))) {
    return {.reason = in_way->config.maintenance ? Reason::kMaintenance : Reason::kHostsReserved,
            .reservation = in_way,
            .applicant = applicant};
  }
  if (const Limit* limit = limit_never_met(*applicant.job, *applicant.demand, *applicant.partition, inventory)) {
    return for_limit(applicant, *limit, cluster_.policy());
  }
  if (placed && plan.strays_beyond_quota(applicant, *placed)) {
    Explanation beyond{.reason = Reason::kBeyondQuota, .applicant = applicant};
    beyond.applicant->level.firm = false;
    return beyond;
  }
  const bool beyond = !applicant.level.firm && !has_preemptible_qos(*applicant.job, cluster_.policy());
  return {.reason = beyond ? Reason::kBeyondQuota : Reason::kPriority, .applicant = applicant};
}

std::string reason_word(const Explanation& explanation, const Policy& policy) {
  return explanation.counter ? reason_for(policy.limits[explanation.counter->limit])
                             : std::string(name_of(explanation.reason));
}

}  // namespace muster
