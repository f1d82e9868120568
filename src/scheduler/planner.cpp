#include "scheduler/planner.h"

#include <algorithm>

#include "model/elastic.h"

namespace muster {
namespace {

// A repeating reservation is looked at this many times round, from now and from the last end of a job.
constexpr int kRounds = 8;

Timeline::View view_of(const Applicant& applicant) { return {.level = applicant.level, .self = applicant.job->id}; }

void put_in_order(std::vector<TimePoint>& times) {
  std::ranges::sort(times);
  times.erase(std::ranges::unique(times).begin(), times.end());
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
      .time_limit = job.elastic.time_left.value_or(job.spec->time_limit.value_or(partition.default_time())),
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

Placed Planner::place_at(const Applicant& applicant, TimePoint start, const Supposing& supposing) const {
  const Span span = span_from(applicant, start);
  if (span.until <= span.from) return std::unexpected(nullptr);
  Timeline::View view = view_of(applicant);
  view.gone = supposing.gone;
  view.without_stragglers = supposing.shrunk;
  const std::vector<Allowance> left =
      supposing.no_limits ? std::vector<Allowance>() : allowances(applicant, span, view);
  if (supposing.no_bookings) view.level.reset();

  const std::span<const HostIndex> hosts = supposing.hosts.empty() ? applicant.partition->hosts : supposing.hosts;
  std::vector<Room> rooms(hosts.size());
  std::vector<Offer> offers;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    if (!may_use(applicant, hosts[i], span, supposing)) continue;
    const Room& room = timeline_.room(hosts[i], span, view, rooms[i]);
    if (room.cpus > Milli{})
      offers.push_back({.index = hosts[i], .host = &cluster_.inventory.hosts()[hosts[i]].config, .room = &room});
  }
  if (offers.empty()) return std::unexpected(nullptr);
  Placed placed =
      place_within_limits(*applicant.demand, std::move(offers), left, start == now_ ? &cluster_.mix() : nullptr);
  if (!placed || !strays_beyond_quota(applicant, *placed)) return placed;
  // It takes fewer hosts if it can. Or else it must not pass jobs that could then preempt it.
  Demand least = *applicant.demand;
  Applicant other = applicant;
  other.demand = &least;
  other.level.firm = std::exchange(least.wants_most_nodes, false);
  return place_at(other, start, supposing);
}

bool Planner::holds(const Applicant& applicant, const Booking& booking, bool to_the_moment) const {
  const Span span = span_from(applicant, std::max(booking.time, now_));
  Timeline::View view = view_of(applicant);
  view.without_stragglers = !to_the_moment;
  if (!booking.firm && strays_beyond_quota(applicant, booking.allocation)) view.level->firm = false;
  Room scratch;
  const auto is_free = [&](const HostShare& share) {
    const std::optional<HostIndex> host = cluster_.inventory.index_of(share.host);
    return host && std::ranges::binary_search(applicant.partition->hosts, *host) &&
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

// A later start finds more room, until the job's end reaches a barrier. So each stretch between two is bisected.
std::optional<Booking> Planner::earliest_booking(const Applicant& applicant, TimePoint before) const {
  std::vector<TimePoint> starts = timeline_.releases(applicant.partition->hosts, applicant.counters);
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
    return time <= now_ || time >= before || time > last_chance || span_from(applicant, time).until <= time;
  });
  put_in_order(starts);
  put_in_order(limits);

  for (auto first = starts.begin(); first != starts.end();) {
    const auto barrier = std::ranges::lower_bound(limits, span_from(applicant, *first).until);
    const auto last = std::partition_point(first, starts.end(), [&](TimePoint time) {
      return barrier == limits.end() || span_from(applicant, time).until <= *barrier;
    });
    Placed placed = place_at(applicant, *std::prev(last));
    if (!placed) {
      first = last;
      continue;
    }
    auto found = std::prev(last);
    while (first != found) {
      const auto middle = first + ((found - first) / 2);
      if (Placed sooner = place_at(applicant, *middle)) {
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
  HostSet usable(cluster_.inventory.hosts().size());
  for (const HostIndex index : applicant.partition->hosts) {
    const Host& host = cluster_.inventory.hosts()[index];
    const auto allows = [&](const HostSet& hosts) -> bool { return hosts[index]; };
    usable[index] = may_use(applicant, index, {}, {.no_reservations = true}) &&
                    std::ranges::any_of(demand.constraint.alternatives, allows) &&
                    capacity(demand, {.index = index, .host = &host.config, .room = &host.in_service});
  }
  if (demand.required.empty() || demand.wants_most_nodes) return usable;
  HostSet required(usable.size());
  for (const HostIndex index : demand.required) required[index] = usable[index];
  const bool may_spread = demand.tasks > demand.required.size() || !fits_when_idle(applicant, required);
  return may_spread ? usable : required;
}

bool Planner::fits_when_idle(const Applicant& applicant, const HostSet& hosts) const {
  const auto room_of = [&](HostIndex index, const Host& host) { return hosts[index] ? &host.in_service : nullptr; };
  return place(*applicant.demand, offers_in(*applicant.partition, cluster_.inventory, room_of)).has_value();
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
