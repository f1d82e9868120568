#include "cluster/causes.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/text.h"
#include "cluster/pilots.h"
#include "cluster/shortage.h"
#include "model/policy_rules.h"
#include "scheduler/admission.h"

namespace muster::cluster {
namespace {

// "job 3", "jobs 3, 5"
std::string name_jobs(const Core& core, const std::vector<JobId>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const JobId id : ids) names.push_back(display_id(core.job(id)));
  return (ids.size() == 1 ? "job " : "jobs ") + some_of(names);
}

std::string from_now(const Core& core, TimePoint time) {
  if (!is_known(time, core.now())) return "once jobs with no time limit have ended";
  return time <= core.now() + Seconds{1} ? "in a moment"
                                         : "in " + in_words(std::chrono::ceil<Seconds>(time - core.now()));
}

Cause for_dependencies(const Core& core, const Job& job, Verdict verdict) {
  Dependencies open = job.dependencies;
  std::erase_if(open.conditions, [&](const Condition& condition) { return condition.verdict != verdict; });
  Cause cause;
  for (const Condition& condition : open.conditions) {
    const bool is_singleton = condition.kind == DependencyKind::kSingleton;
    cause.blockers.push_back(is_singleton ? *core.relations().first_namesake(job) : condition.job);
  }
  const Condition& first = open.conditions.front();
  const std::string other =
      first.task ? fmt::format("{}_{}", first.job, *first.task) : fmt::format("{}", cause.blockers.front());
  const std::string more = open.conditions.size() > 1
                               ? fmt::format(" ({} {})", open.any ? "or" : "and",
                                             counted(std::ssize(open.conditions) - 1, "other condition"))
                               : "";
  const auto needed = [&] {
    switch (first.kind) {
      case DependencyKind::kAfter:
        return first.delay != Seconds{0} ? "to have started " + in_words(first.delay) + " before"
                                         : std::string("to start");
      case DependencyKind::kAfterOk:
      case DependencyKind::kAfterCorresponding: return std::string("to succeed");
      case DependencyKind::kAfterNotOk: return std::string("to fail");
      case DependencyKind::kSingleton: return std::string("to end, since that has the same name");
      default: return std::string("to end");
    }
  };
  cause.text =
      fmt::format(verdict == Verdict::kFailed ? fmt::runtime("it needed job {} {}, which can no longer happen{}")
                                              : fmt::runtime("it needs job {} {}{}"),
                  other, needed(), more);
  return cause;
}

// The bookings that the job may not delay and that pass `matters`, the earliest first.
std::vector<const Timeline::Claim*> bookings_before(const Planner& planner, const Applicant& applicant,
                                                    const auto& matters) {
  std::vector<const Timeline::Claim*> found;
  for (const auto& [ticket, booking] : planner.timeline().bookings()) {
    if (Timeline::binds(booking, {.level = applicant.level, .self = applicant.job->id}) && matters(booking))
      found.push_back(&booking);
  }
  std::ranges::stable_sort(found, {}, [](const Timeline::Claim* booking) { return booking->span.from; });
  return found;
}

Cause for_limit(const Core& core, const Explanation& explanation, const Planner& planner) {
  const Applicant& applicant = *explanation.applicant;
  const Counter& counter = *explanation.counter;
  const Limit& limit = core.policy().limits[counter.limit];
  Cause cause{.text = "the limit is " + describe(limit)};
  if (limit_never_met(*applicant.job, *applicant.demand, *applicant.partition, core.inventory()) == &limit) {
    cause.text += ", and it needs more than that";
    return cause;
  }
  const LimitBook::Tally& tally = core.state().limits().tally(counter);
  for (const auto& [id, amount] : tally.holders) cause.blockers.push_back(id);
  if (!cause.blockers.empty()) {
    cause.text +=
        fmt::format(", of which {} {} {}", name_jobs(core, cause.blockers), cause.blockers.size() == 1 ? "has" : "have",
                    limit.measure == Measure::kMemory ? format_memory({tally.amount})
                                                      : std::to_string(in_whole_units(limit, tally.amount)));
  }
  const Span span = planner.span_from(applicant, core.now());
  const auto booked = bookings_before(planner, applicant, [&](const Timeline::Claim& booking) {
    return booking.span.overlaps(span) && std::ranges::count(booking.counters, counter) > 0;
  });
  if (planner.full_counter(applicant) != nullptr) {
    if (limit.measure != Measure::kJobs)
      cause.text +=
          ", and it needs " + describe_amount(limit, in_whole_units(limit, least_amount_of(limit, *applicant.job)));
  } else if (!booked.empty()) {
    cause.blockers.push_back(booked.front()->job);
    cause.text += fmt::format(", and {} is booked to use it {}", name_jobs(core, {booked.front()->job}),
                              from_now(core, booked.front()->span.from));
  } else {
    cause.text += ", and the hosts that have room would take it over that";
  }
  return cause;
}

Cause for_reserved_hosts(const Core& core, const Explanation& explanation) {
  const Reservation& reservation = explanation.reservation->config;
  const Span span = *reservation.next_span(core.now());
  const std::string what =
      fmt::format("{} {}", reservation.maintenance ? "the maintenance window" : "the reservation", reservation.name);
  const Seconds limit = explanation.applicant->time_limit;
  const std::string length = limit == kUnlimited ? "no time limit" : "a time limit of " + in_words(limit);
  const JobSpec& spec = *explanation.applicant->job->spec;
  if (reservation.repeat != Seconds{0} && gap_of(reservation) < limit && !spec.in_reservation && !spec.deadline) {
    return {.text = fmt::format("with {} it does not fit into the {} between the rounds of {}", length,
                                in_words(gap_of(reservation)), what)};
  }
  if (span.contains(core.now()))
    return {.text = fmt::format("hosts that it needs are in {}, which ends {}", what, from_now(core, span.until))};
  return {.text =
              fmt::format("with {} it would run into {}, which begins {}", length, what, from_now(core, span.from))};
}

std::vector<JobId> victims_of(const Core& core, const Job& job) {
  std::set<JobId> victims;
  for (const Host& host : core.inventory().hosts()) {
    for (const JobId id : host.jobs) {
      if (const auto& eviction = core.job(id).eviction; eviction && eviction->for_job == job.id) victims.insert(id);
    }
  }
  return {victims.begin(), victims.end()};
}

std::vector<JobId> shrinking_for(const Core& core, const Job& job) {
  std::vector<JobId> shrinking;
  std::ranges::copy_if(core.state().elastic(), std::back_inserter(shrinking), [&](JobId id) {
    const Job& other = core.job(id);
    return job.booking && other.elastic->resize && job.booking->time <= other.elastic->resize->deadline &&
           std::ranges::any_of(other.allocation, [&](const HostShare& share) {
             return share_on(job.booking->allocation, share.host) != nullptr;
           });
  });
  return shrinking;
}

Cause for_room(const Core& core, const Applicant& applicant, const Planner& planner) {
  const Job& job = *applicant.job;
  if (std::vector<JobId> victims = job.booking ? victims_of(core, job) : std::vector<JobId>(); !victims.empty()) {
    return {.text = fmt::format("{} {} to be stopped first, to make room for it", name_jobs(core, victims),
                                victims.size() == 1 ? "has" : "have"),
            .blockers = std::move(victims)};
  }
  if (std::vector<JobId> shrinking = shrinking_for(core, job); !shrinking.empty()) {
    return {.text = fmt::format("{} {} being resized, to make room for it", name_jobs(core, shrinking),
                                shrinking.size() == 1 ? "is" : "are"),
            .blockers = std::move(shrinking)};
  }
  const HostSet usable = planner.usable_hosts(applicant);
  const auto competes = [&](const Timeline::Claim& booking) {
    return std::ranges::any_of(booking.allocation, [&](const HostShare& share) -> bool {
      return usable[*core.inventory().index_of(share.host)];
    });
  };
  const Placed placed = planner.place_at(applicant, core.now(), {.no_bookings = true});
  if (!placed) {
    Cause cause{.text = describe_shortage(planner, applicant)};
    if (const auto ahead = bookings_before(planner, applicant, competes); !job.booking && !ahead.empty()) {
      cause.blockers = {ahead.front()->job};
      cause.text += fmt::format("; {} is next in line there", name_jobs(core, cause.blockers));
    }
    return cause;
  }
  const Span span = planner.span_from(applicant, core.now());
  const auto delayed = bookings_before(planner, applicant, [&](const Timeline::Claim& booking) {
    return booking.span.overlaps(span) && std::ranges::any_of(*placed, [&](const HostShare& share) {
             return share_on(booking.allocation, share.host) != nullptr;
           });
  });
  if (delayed.empty() || planner.place_at(applicant, core.now())) {
    return {.text = core.policy().scheduling.backfill
                        ? "the controller has yet to start it"
                        : "jobs that go before it are waiting for the same hosts, and backfill is off"};
  }
  return {.text = fmt::format("with {} it would delay {}, which is booked to start on the same hosts {}",
                              applicant.time_limit == kUnlimited ? "no time limit"
                                                                 : "a time limit of " + in_words(applicant.time_limit),
                              name_jobs(core, {delayed.front()->job}), from_now(core, delayed.front()->span.from)),
          .blockers = {delayed.front()->job}};
}

Cause for_quota(const Core& core, const Applicant& applicant, const Planner& planner) {
  const Job& job = *applicant.job;
  Cause cause = for_room(core, applicant, planner);
  cause.text = fmt::format("it is beyond its owner's quota of {} ({} in use), so it gets only idle ones; {}",
                           counted(*quota_for(core.state(), job, applicant.partition, core.now()), "GPU"),
                           count_of(planner.quota_use_of(job.uid).within), cause.text);
  return cause;
}

Cause for_unavailable_hosts(const Core& core, const Job& job, const std::string& hostlist) {
  Cause cause{.text = "it cannot run without hosts or devices that are out of service"};
  auto hosts = core.inventory().resolve(hostlist);
  // Hosts outside a job's reservation are of no use to it, however fit they are.
  if (const ReservedHosts* own = core.inventory().find_reservation(job.spec->reservation()); hosts && own != nullptr)
    std::erase_if(*hosts, [&](HostIndex host) { return !own->hosts[host]; });
  if (!hosts || hosts->empty()) return {.text = "its reservation does not have the hosts that it needs"};
  const Host& first = core.inventory().hosts()[hosts->front()];
  const auto broken =
      std::ranges::find_if(first.config.devices, [](const Device& device) { return !device.out_of_service.empty(); });
  std::string why = first.status.reason;
  if (why.empty() && !first.ready) why = "it is not responding";
  if (why.empty() && broken != first.config.devices.end()) why = broken->out_of_service;
  cause.text += fmt::format(", on {}", core.inventory().hostlist(*hosts));
  if (!why.empty()) cause.text += fmt::format(" ({}: {})", first.config.name, why);
  return cause;
}

}  // namespace

Cause cause_of_waiting(const Core& core, const Job& job, const Explanation& explanation, const Planner& planner) {
  switch (explanation.reason) {
    case Reason::kHeldByUser: return {.text = "it is held"};
    case Reason::kHeldByAdmin: return {.text = "an admin has held it"};
    case Reason::kBarred: return {.text = "the policy has changed, and no longer lets it run: " + job.problem.str()};
    case Reason::kDependency: return for_dependencies(core, job, Verdict::kUnfulfilled);
    case Reason::kDependencyNeverSatisfied: return for_dependencies(core, job, Verdict::kFailed);
    case Reason::kBeginTime:
      return {.text = "its --begin time comes " + from_now(core, job.spec->begin.value_or(core.now()))};
    case Reason::kArrayTaskLimit:
      return {.text = fmt::format("its array may run only {} at once", counted(job.array->throttle, "task"))};
    case Reason::kHostsUnavailable: return for_unavailable_hosts(core, job, explanation.unavailable_hosts);
    case Reason::kPartitionDown:
      return {.text = fmt::format("an admin has stopped the partition {} from starting jobs", partition_text(job))};
    case Reason::kBadConstraints:
      return {.text = "the cluster has changed, and can no longer run it: " +
                      describe(admit(job.spec->resources, core.inventory()).error())};
    case Reason::kReservationToCome: {
      const Reservation& own = core.inventory().find_reservation(job.spec->reservation())->config;
      return {.text = fmt::format("its reservation {} begins {}", own.name,
                                  from_now(core, own.next_span(core.now())->from))};
    }
    case Reason::kReservationDeleted:
      return {.text = fmt::format("its reservation {} has ended or been deleted", job.spec->reservation())};
    case Reason::kPilot: return {.text = why_it_needs_a_pilot(core, *explanation.applicant)};
    case Reason::kLimit: return for_limit(core, explanation, planner);
    case Reason::kHostsReserved:
    case Reason::kMaintenance: return for_reserved_hosts(core, explanation);
    case Reason::kBeyondQuota: return for_quota(core, *explanation.applicant, planner);
    default: return for_room(core, *explanation.applicant, planner);
  }
}

std::string why_it_can_be_preempted(const Core& core, const Job& job) {
  const Partition* partition = core.inventory().find_partition(job.partition);
  if (partition == nullptr || partition->config.policy.preemption == Preemption::kNever) return "";
  if (has_preemptible_qos(job, core.policy())) return fmt::format("its QOS {} is preemptible", job.spec->qos());
  if (quota_use(core.state(), job.uid, core.now()).jobs_beyond.contains(job.id)) {
    return "it is beyond its owner's quota of " + counted(*quota_for(core.state(), job, partition, core.now()), "GPU");
  }
  for (const Partition& other : core.inventory().partitions()) {
    const auto has = [&](const HostShare& share) { return std::ranges::count(other.config.hosts, share.host) > 0; };
    const auto share = std::ranges::find_if(job.allocation, has);
    if (other.config.policy.tier > partition->config.policy.tier && share != job.allocation.end()) {
      return fmt::format("the partition {} has first call on {}", other.config.name, share->host);
    }
  }
  return "";
}

}  // namespace muster::cluster
