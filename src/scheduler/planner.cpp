#include "scheduler/planner.h"

#include <algorithm>

#include "model/elastic.h"

namespace muster {
namespace {

// A repeating reservation is looked at this many times round, from now and from the last end of a job.
constexpr int kRounds = 8;

// Of a pool's hosts, for a job that needs one.
constexpr std::size_t kEnoughForOne = 12;

Timeline::View view_of(const Applicant& applicant) { return {.level = applicant.level, .self = applicant.job->id}; }

void put_in_order(std::vector<TimePoint>& times) {
  std::ranges::sort(times);
  times.erase(std::ranges::unique(times).begin(), times.end());
}

// The first `count` in order of time, of those that could have that room before `before`.
std::vector<std::pair<TimePoint, HostIndex>> soonest_ready(const Timeline& timeline, std::span<const HostIndex> hosts,
                                                           const Bulk& need, std::size_t count, TimePoint before) {
  std::vector<std::pair<TimePoint, HostIndex>> ready;
  for (const HostIndex host : hosts) {
    const TimePoint time = timeline.time_with(host, need, before);
    if (time >= before) continue;
    ready.emplace_back(time, host);
    std::ranges::push_heap(ready);
    if (ready.size() > count) {
      std::ranges::pop_heap(ready);
      ready.pop_back();
    }
    if (ready.size() == count) before = ready.front().first;
  }
  std::ranges::sort_heap(ready);
  return ready;
}

// Indexes of devices may have changed since the booking was made.
bool names_the_same_devices(const HostShare& share, const HostConfig& host) {
  return std::ranges::all_of(share.devices, [&](const DeviceShare& device) {
    return device.index < host.devices.size() && host.devices[device.index].id == device.id &&
           host.devices[device.index].type == device.type;
  });
}

}  // namespace

std::vector<const Partition*> open_partitions(const Resources& resources, const Inventory& inventory) {
  const auto tier = [](const Partition* partition) { return partition->config.policy.tier; };
  std::vector<const Partition*> open;
  for (const std::string& name : resources.partitions) {
    const Partition* partition = inventory.find_partition(name);
    if (partition == nullptr || !partition->starts_jobs()) continue;
    open.insert(std::ranges::upper_bound(open, tier(partition), std::greater(), tier), partition);
  }
  return open;
}

const QuotaUse& Planner::quota_use_of(Uid uid) const {
  const auto [entry, added] = quota_uses_.try_emplace(uid);
  if (added) entry->second = quota_use(cluster_, uid, now_);
  return entry->second;
}

bool Planner::is_within_quota(const Job& job, const Partition* partition, Milli gpus) const {
  const std::optional<std::uint32_t> quota = gpus == Milli{} ? std::nullopt : quota_for(cluster_, job, partition, now_);
  if (!quota) return true;
  const QuotaUse& use = quota_use_of(job.uid);
  return job.start_time || is_between_sizes(job) ? !use.jobs_beyond.contains(job.id) : use.has_room(quota, gpus);
}

bool Planner::strays_beyond_quota(const Applicant& applicant, const Allocation& allocation) const {
  const Job& job = *applicant.job;
  return applicant.level.firm && !is_within_quota(job, applicant.partition, gpus_in(allocation)) &&
         is_within_quota(job, applicant.partition, least_gpus_of(job));
}

Level Planner::level_of(const Job& job, const Partition* partition) const {
  const Milli gpus = job.start_time ? gpus_in(job.allocation) : least_gpus_of(job);
  return {.firm = !has_preemptible_qos(job, cluster_.policy()) && is_within_quota(job, partition, gpus),
          .tier = partition != nullptr ? partition->config.policy.tier : 1};
}

std::optional<Applicant> Planner::applicant(const Job& job, const Demand& demand, const Partition& partition) const {
  const ReservedHosts* reservation = nullptr;
  if (job.spec->in_reservation) {
    reservation = cluster_.inventory.find_reservation(job.spec->reservation());
    const std::optional<Span> span = reservation != nullptr ? reservation->config.next_span(now_) : std::nullopt;
    if (!span || !span->contains(now_)) return std::nullopt;
  }
  return Applicant{
      .job = &job,
      .demand = &demand,
      .partition = &partition,
      .reservation = reservation,
      .level = level_of(job, &partition),
      .time_limit = job.elastic->time_left.value_or(job.spec->time_limit.value_or(partition.default_time())),
      .counters = counters_of(job, partition.config.name, cluster_.policy())};
}

std::optional<Applicant> Planner::booked_applicant(const Job& job) const {
  const Result<Demand>& demand = cluster_.queues().at(job.spec->resources).demand;
  const Partition* partition = cluster_.inventory.find_partition(job.booking->partition);
  if (!demand || partition == nullptr || !partition->starts_jobs()) return std::nullopt;
  std::optional<Applicant> found = applicant(job, *demand, *partition);
  if (found) {
    found->level.firm =
        job.booking->firm || (found->level.firm && !strays_beyond_quota(*found, job.booking->allocation));
  }
  return found;
}

Span Planner::span_from(const Applicant& applicant, TimePoint start) const {
  // One with no limit outlasts every booking that waits for another such job.
  TimePoint end = start + (applicant.time_limit == kUnlimited ? 2 * kUnlimited : applicant.time_limit);
  // Limits are whole seconds. What follows a reservation may be booked for its very end.
  if (const auto& deadline = applicant.job->spec->deadline)
    end = std::min(end, start + std::chrono::ceil<Seconds>(*deadline - start));
  if (applicant.reservation != nullptr)
    end = std::min(end,
                   start + std::chrono::floor<Seconds>(applicant.reservation->config.next_span(now_)->until - start));
  return {.from = start, .until = end};
}

Timeline::Claim Planner::claim(const Applicant& applicant, TimePoint start, Allocation allocation) const {
  return {.job = applicant.job->id,
          .level = applicant.level,
          .span = span_from(applicant, std::max(start, now_)),
          .allocation = std::move(allocation),
          .counters = applicant.counters};
}

const ReservedHosts* Planner::reservation_in_way(const Applicant& applicant, HostIndex host, Span span) const {
  for (const ReservedHosts& reserved : cluster_.inventory.reservations()) {
    if (&reserved == applicant.reservation || !reserved.hosts[host]) continue;
    if (const auto next = reserved.config.next_span(span.from); next && next->overlaps(span)) return &reserved;
  }
  return nullptr;
}

bool Planner::may_use(const Applicant& applicant, HostIndex host, Span span, const Supposing& supposing) const {
  const Host& actual = cluster_.inventory.hosts()[host];
  const bool comes_back = supposing.hosts_come_back && !actual.given_up && actual.status.service == Service::kUp;
  if (!actual.takes_jobs() && !comes_back) return false;
  if (applicant.reservation != nullptr && !applicant.reservation->hosts[host]) return false;
  return supposing.no_reservations ||
         (actual.config.lasts_until(span.until) && reservation_in_way(applicant, host, span) == nullptr);
}

std::vector<Allowance> Planner::allowances(const Applicant& applicant, Span span, const Timeline::View& view) const {
  std::vector<Allowance> left;
  left.reserve(applicant.counters.size());
  for (const Counter& counter : applicant.counters) {
    const Limit& limit = cluster_.policy().limits[counter.limit];
    left.push_back({.limit = &limit, .left = most_of(limit) - timeline_.most_used(counter, span, view)});
  }
  return left;
}

const Counter* Planner::full_counter(const Applicant& applicant) const {
  for (const Counter& counter : applicant.counters) {
    const Limit& limit = cluster_.policy().limits[counter.limit];
    const std::int64_t least = least_amount_of(limit, *applicant.job);
    if (least > 0 && timeline_.most_used(counter, {.from = now_, .until = now_}, {}) + least > most_of(limit))
      return &counter;
  }
  return nullptr;
}

bool Planner::would_shut_out(const Applicant& applicant, const Allocation& allocation, const Applicant& other) const {
  return std::ranges::any_of(other.counters, [&](const Counter& counter) {
    const Limit& limit = cluster_.policy().limits[counter.limit];
    if (limit.per == LimitPer::kJob || std::ranges::count(applicant.counters, counter) == 0) return false;
    const std::int64_t used = timeline_.most_used(counter, {.from = now_, .until = now_}, {});
    return used + amount_of(limit, allocation) + least_amount_of(limit, *other.job) > most_of(limit);
  });
}

const HostSet& Planner::hosts_in_service() const {
  if (in_service_) return *in_service_;
  const std::span<const Host> hosts = cluster_.inventory.hosts();
  in_service_.emplace(hosts.size());
  for (HostIndex index = 0; index < hosts.size(); ++index) in_service_->set(index, hosts[index].takes_jobs());
  return *in_service_;
}

// Without those that could plainly carry no part of it then.
std::vector<HostIndex> Planner::likely_hosts(const Applicant& applicant, TimePoint start, const Supposing& supposing,
                                             std::size_t most) const {
  const Bulk need = Bulk::least_for(*applicant.demand);
  TimePoint by = start == now_ && !supposing.shrunk ? TimePoint::min() : std::max(start, timeline_.soon());
  if (!supposing.gone.empty()) by = TimePoint::max();
  const HostSet& in_service = hosts_in_service();
  const std::optional<HostSet>& capable = applicant.demand->capable;
  const auto is_likely = [&](HostIndex host) {
    return (supposing.hosts_come_back || in_service[host]) && (!capable || (*capable)[host]) &&
           applicant.partition->host_set[host] && (by == TimePoint::max() || timeline_.time_with(host, need, by) <= by);
  };
  std::vector<HostIndex> hosts;
  for (const HostIndex host : supposing.hosts.empty() ? timeline_.hosts_with(need, by) : supposing.hosts) {
    if (is_likely(host)) hosts.push_back(host);
    if (hosts.size() == most) break;
  }
  return hosts;
}

bool Planner::is_plain_start(Span span, const Supposing& supposing) const {
  return span.from == now_ && supposing.hosts.empty() && supposing.gone.empty() && !supposing.shrunk;
}

// Fails unless that takes no more hosts than it must have.
Placed Planner::place_on_shortlist(const Applicant& applicant, std::span<const HostIndex> hosts, Span span,
                                   const Supposing& supposing) const {
  const Demand& demand = *applicant.demand;
  if (!Shortlister::suits(demand, hosts.size(), cluster_.inventory)) return std::unexpected(nullptr);
  const Bulk part = Bulk::even_part_of(demand);
  const TimePoint by = span.from == now_ ? TimePoint::min() : span.from;
  std::vector<Shortlister::Entry> entries;
  entries.reserve(hosts.size());
  for (const HostIndex host : hosts) {
    if (timeline_.time_with(host, part, by) <= by) entries.emplace_back(timeline_.free_on(host), host);
  }
  if (is_plain_start(span, supposing)) shortlister_.refill_pool(demand, *applicant.partition, entries);
  const std::vector<HostIndex> few = shortlister_.choose(demand, std::move(entries), supposing.any_will_do);
  if (few.empty() || !supposing.gone.empty()) return std::unexpected(nullptr);
  Placed placed = place_among(applicant, few, span, supposing);
  if (placed && placed->size() > demand.min_nodes) return std::unexpected(nullptr);
  return placed;
}

// Where thousands of hosts have room, each start of a burst would otherwise look at them all.
Placed Planner::place_in_haste(const Applicant& applicant, Span span, Supposing supposing) const {
  if (!is_plain_start(span, supposing) || !is_large(cluster_.inventory)) return std::unexpected(nullptr);
  supposing.hosts =
      shortlister_.pool_for(*applicant.demand, *applicant.partition, cluster_.vacancies(), supposing.any_will_do);
  if (supposing.hosts.empty()) return std::unexpected(nullptr);
  const std::size_t enough = applicant.demand->min_nodes == 1 ? kEnoughForOne : SIZE_MAX;
  return place_on_shortlist(applicant, likely_hosts(applicant, now_, supposing, enough), span, supposing);
}

Placed Planner::place_at(const Applicant& applicant, TimePoint start, const Supposing& supposing) const {
  const Span span = span_from(applicant, start);
  if (span.until <= span.from) return std::unexpected(nullptr);
  Placed placed = place_in_haste(applicant, span, supposing);
  if (!placed) {
    const std::vector<HostIndex> hosts = likely_hosts(applicant, start, supposing);
    if (hosts.size() < applicant.demand->min_nodes) return placed;
    placed = place_on_shortlist(applicant, hosts, span, supposing);
    if (!placed) placed = place_among(applicant, hosts, span, supposing);
  }
  if (!placed || !strays_beyond_quota(applicant, *placed)) return placed;
  // It takes fewer hosts if it can. Or else it must not pass jobs that could then preempt it.
  Demand least = *applicant.demand;
  Applicant other = applicant;
  other.demand = &least;
  other.level.firm = std::exchange(least.wants_most_nodes, false);
  return place_at(other, start, supposing);
}

Placed Planner::place_among(const Applicant& applicant, std::span<const HostIndex> hosts, Span span,
                            const Supposing& supposing) const {
  Timeline::View view = view_of(applicant);
  view.gone = supposing.gone;
  view.without_stragglers = supposing.shrunk;
  const std::vector<Allowance> left =
      supposing.no_limits ? std::vector<Allowance>() : allowances(applicant, span, view);
  if (supposing.no_bookings) view.level.reset();

  std::vector<Room> rooms(hosts.size());
  std::vector<Offer> offers;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    if (!may_use(applicant, hosts[i], span, supposing)) continue;
    const Room& room = timeline_.room(hosts[i], span, view, rooms[i]);
    if (room.cpus > Milli{}) offers.push_back(offer_of(hosts[i], room, cluster_.inventory));
  }
  if (offers.empty()) return std::unexpected(nullptr);
  const bool packs = span.from == now_ && !supposing.any_will_do;
  return place_within_limits(*applicant.demand, std::move(offers), left, packs ? &cluster_.mix() : nullptr);
}

bool Planner::holds(const Applicant& applicant, const Booking& booking, bool to_the_moment) const {
  const Span span = span_from(applicant, std::max(booking.time, now_));
  Timeline::View view = view_of(applicant);
  view.without_stragglers = !to_the_moment;
  if (!booking.firm && strays_beyond_quota(applicant, booking.allocation)) view.level->firm = false;
  Room scratch;
  const auto is_free = [&](const HostShare& share) {
    const std::optional<HostIndex> host = cluster_.inventory.index_of(share.host);
    return host && applicant.partition->host_set[*host] &&
           may_use(applicant, *host, span, {.hosts_come_back = !to_the_moment}) &&
           names_the_same_devices(share, cluster_.inventory.hosts()[*host].config) &&
           timeline_.room(*host, span, view, scratch).has(share);
  };
  const auto is_allowed = [&](const Allowance& allowance) {
    return amount_of(*allowance.limit, booking.allocation) <= std::max<std::int64_t>(allowance.left, 0);
  };
  return span.from < span.until && std::ranges::all_of(booking.allocation, is_free) &&
         std::ranges::all_of(allowances(applicant, span, view), is_allowed);
}

std::vector<Span> Planner::reserved_spans(const Applicant& applicant, TimePoint from) const {
  std::vector<Span> spans;
  for (const ReservedHosts& reserved : cluster_.inventory.reservations()) {
    if (&reserved == applicant.reservation) continue;
    std::optional<Span> next = reserved.config.next_span(from);
    for (int round = 0; next && round < kRounds; ++round, next = reserved.config.next_span(next->until))
      spans.push_back(*next);
  }
  return spans;
}

std::vector<TimePoint> Planner::barriers(const Applicant& applicant) const {
  std::vector<TimePoint> times;
  for (const Span& span : reserved_spans(applicant, now_)) times.push_back(span.from);
  for (const auto& [ticket, booking] : timeline_.bookings()) {
    if (Timeline::binds(booking, view_of(applicant))) times.push_back(booking.span.from);
  }
  if (applicant.partition->config.most_pilots == 0) return times;
  for (const HostIndex host : applicant.partition->hosts)
    times.push_back(*cluster_.inventory.hosts()[host].config.ends);
  return times;
}

// Among many hosts, it looks first at the few that could be ready soonest. No other can help before the last of those.
std::optional<Booking> Planner::earliest_booking(const Applicant& applicant, TimePoint before) const {
  constexpr std::size_t kFewHosts = 64;
  if (applicant.partition->hosts.size() <= kFewHosts)
    return earliest_among(applicant, applicant.partition->hosts, {.from = now_, .until = before});
  const Bulk need = Bulk::least_for(*applicant.demand);
  const std::vector<HostIndex> usable = usable_hosts(applicant).list();
  const std::size_t fewest = applicant.demand->min_nodes;
  for (std::size_t count = fewest + 7;; count *= 8) {
    const auto ready = soonest_ready(timeline_, usable, need, count, before);
    if (ready.size() < fewest) return std::nullopt;
    const bool is_all = ready.size() < count;
    std::vector<HostIndex> hosts;
    hosts.reserve(ready.size());
    for (const auto& [time, host] : ready) hosts.push_back(host);
    std::ranges::sort(hosts);
    const TimePoint last = std::max(ready.back().first, timeline_.soon());
    const Span starts{.from = ready[fewest - 1].first,
                      .until = is_all ? before : std::min(before, last + Milliseconds{1})};
    if (auto booking = earliest_among(applicant, hosts, starts); booking || is_all) return booking;
  }
}

// A later start finds more room, until the job's end reaches a barrier. So each stretch between two is bisected.
std::optional<Booking> Planner::earliest_among(const Applicant& applicant, std::span<const HostIndex> hosts,
                                               Span starts_within) const {
  std::vector<TimePoint> starts = timeline_.releases(hosts, applicant.counters);
  std::vector<TimePoint> limits = barriers(applicant);
  if (!cluster_.inventory.reservations().empty()) {
    for (const TimePoint from : {now_, starts.empty() ? now_ : std::ranges::max(starts)}) {
      for (const Span& span : reserved_spans(applicant, from)) {
        starts.push_back(span.until);
        limits.push_back(span.from);
      }
    }
  }
  const TimePoint last_chance = applicant.job->last_chance().value_or(TimePoint::max());
  std::erase_if(starts, [&](TimePoint time) {
    return time <= now_ || !starts_within.contains(time) || time > last_chance ||
           span_from(applicant, time).until <= time;
  });
  put_in_order(starts);
  put_in_order(limits);

  for (auto first = starts.begin(); first != starts.end();) {
    const auto barrier = std::ranges::lower_bound(limits, span_from(applicant, *first).until);
    const auto last = std::partition_point(first, starts.end(), [&](TimePoint time) {
      return barrier == limits.end() || span_from(applicant, time).until <= *barrier;
    });
    Placed placed = place_at(applicant, *std::prev(last), {.hosts = hosts});
    if (!placed) {
      first = last;
      continue;
    }
    auto found = std::prev(last);
    while (first != found) {
      const auto middle = first + ((found - first) / 2);
      if (Placed sooner = place_at(applicant, *middle, {.hosts = hosts})) {
        found = middle;
        placed = std::move(sooner);
      } else {
        first = std::next(middle);
      }
    }
    const bool firm = applicant.level.firm && !strays_beyond_quota(applicant, *placed);
    return Booking{
        .time = *found, .partition = applicant.partition->config.name, .allocation = *std::move(placed), .firm = firm};
  }
  return std::nullopt;
}

HostSet Planner::usable_hosts(const Applicant& applicant) const {
  const Demand& demand = *applicant.demand;
  HostSet usable = capable_hosts(demand, cluster_.inventory);
  usable &= applicant.partition->host_set;
  usable &= hosts_in_service();
  if (applicant.reservation != nullptr) usable &= applicant.reservation->hosts;
  if (demand.required.empty() || demand.wants_most_nodes) return usable;
  HostSet required(usable.size());
  for (const HostIndex index : demand.required) required.set(index, usable[index]);
  const bool may_spread = demand.tasks > demand.required.size() || !fits_when_idle(applicant, required);
  return may_spread ? usable : required;
}

bool Planner::fits_when_idle(const Applicant& applicant, const HostSet& hosts) const {
  HostSet within = hosts;
  within &= applicant.partition->host_set;
  return muster::fits_when_idle(*applicant.demand, within, cluster_.inventory, Hosts::kInService);
}

void Planner::take_in_bookings() {
  for (const JobId id : cluster_.booked()) {
    const Job& job = *cluster_.find(id);
    const auto is_there = [&](const HostShare& share) { return cluster_.inventory.index_of(share.host).has_value(); };
    const std::optional<Applicant> booked = booked_applicant(job);
    if (booked && std::ranges::all_of(job.booking->allocation, is_there))
      timeline_.book(claim(*booked, job.booking->time, job.booking->allocation));
  }
}

void Planner::start(const Applicant& applicant, const Allocation& allocation) {
  Timeline::Claim started = claim(applicant, now_, allocation);
  started.span.until = std::min(started.span.until, now_ + kUnlimited);
  timeline_.start(started);
  const Job& job = *applicant.job;
  if (const auto quota = quota_for(cluster_, job, applicant.partition, now_); quota && !is_between_sizes(job)) {
    (void)quota_use_of(job.uid);
    quota_uses_.at(job.uid).add(job.id, quota, gpus_in(allocation));
  }
}

}  // namespace muster
