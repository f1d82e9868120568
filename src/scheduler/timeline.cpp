#include "scheduler/timeline.h"

#include <algorithm>

#include "base/limits.h"
#include "model/elastic.h"

namespace muster {

bool is_known(TimePoint time, TimePoint now) { return time <= now + std::chrono::days(limits::kDays); }

Timeline::Timeline(const ClusterState& cluster, TimePoint now)
    : cluster_(cluster), now_(now), plans_of_hosts_(cluster.inventory.hosts().size(), &plans_.front()) {
  // A job that is being resized has left some hosts already, and will be back.
  for (const JobId id : cluster.elastic()) {
    const Job& job = *cluster.find(id);
    Allocation left = job.elastic->core;
    std::erase_if(left, [&](const HostShare& share) {
      return !share_on(job.allocation, share.host)->released || !cluster.inventory.index_of(share.host);
    });
    if (left.empty()) continue;
    book({.job = id,
          .level = kHighestLevel,
          .span = {.from = now, .until = release_time(job)},
          .allocation = std::move(left)});
  }
}

Timeline::HostPlan& Timeline::own_plan_of(HostIndex host) const {
  HostPlan*& plan = plans_of_hosts_[host];
  if (plan == &plans_.front()) plan = &plans_.emplace_back();
  return *plan;
}

const Vacancy& Timeline::vacancy_on(HostIndex host) const {
  const std::optional<Vacancy>& own = plan_of(host).vacancy;
  return own ? *own : cluster_.vacancies().on(host);
}

Vacancy& Timeline::own_vacancy_on(HostIndex host) {
  std::optional<Vacancy>& own = own_plan_of(host).vacancy;
  if (!own) own = cluster_.vacancies().on(host);
  return *own;
}

TimePoint Timeline::time_with(HostIndex host, const Bulk& need, TimePoint limit) const {
  const std::optional<Vacancy>& own = plan_of(host).vacancy;
  return own ? own->time_with(need) : cluster_.vacancies().time_with(host, need, limit);
}

std::span<const HostIndex> Timeline::hosts_with(const Bulk& need, TimePoint by) const {
  // Hastened jobs leave sooner than the state has it.
  if (by != TimePoint::min() && !hastened_.empty()) by = TimePoint::max();
  const auto [entry, added] = hosts_with_.try_emplace({need, by});
  if (added) entry->second = cluster_.vacancies().hosts_with(need, by);
  return entry->second;
}

void Timeline::hasten(JobId job, TimePoint release) {
  hastened_[job] = release;
  for (const HostShare& share : cluster_.find(job)->allocation) {
    const std::optional<HostIndex> host = cluster_.inventory.index_of(share.host);
    if (!host) continue;
    std::vector<Vacancy::Release>& releases = own_vacancy_on(*host).releases;
    const auto own = std::ranges::find(releases, job, &Vacancy::Release::job);
    if (own == releases.end()) continue;
    own->time = {};
    std::rotate(releases.begin(), own, std::next(own));
  }
}

TimePoint Timeline::release_time(const Job& job) const {
  if (keeps_core(job)) return std::max(*job.start_time + job.suspended_for + job.time_limit, soon());
  TimePoint time = job.limit_time().value_or(*job.start_time + kUnlimited);
  if (job.eviction) {
    time = std::min(time, job.eviction->deadline);
    if (job.state == JobState::kCompleting) time = job.eviction->deadline;
  } else if (job.state == JobState::kCompleting) {
    time = now_;
  }
  return std::max(time, soon());
}

TimePoint Timeline::shrink_time(const Job& job) const {
  if (job.elastic->resize) return std::max(job.elastic->resize->deadline, soon());
  const Partition* partition = cluster_.inventory.find_partition(job.partition);
  if (partition == nullptr || job.state != JobState::kRunning) return soon();
  return std::clamp(now_ + partition->config.policy.grace, soon(), release_time(job));
}

TimePoint Timeline::hastened(TimePoint time, JobId job) const {
  const auto found = hastened_.find(job);
  return found == hastened_.end() ? time : std::min(time, found->second);
}

template <class Amount>
bool Timeline::is_released(const Release<Amount>& release, TimePoint moment, const View& view) const {
  if (view.without_stragglers && release.of_extras) return true;
  return hastened(release.time, release.job) <= (view.without_stragglers ? std::max(moment, soon()) : moment) ||
         std::ranges::count(view.gone, release.job) > 0;
}

const std::vector<Timeline::Release<HostShare>>& Timeline::releases_on(HostIndex host) const {
  HostPlan& plan = own_plan_of(host);
  if (std::exchange(plan.has_running, true)) return plan.releases;
  const Host& actual = cluster_.inventory.hosts()[host];
  plan.releases.reserve(plan.releases.size() + actual.jobs.size());
  for (const JobId id : actual.jobs) {
    const Job& job = *cluster_.find(id);
    const HostShare* share = share_on(job.allocation, actual.config.name);
    if (lends_extras(job, cluster_.inventory)) {
      if (HostShare extras = extras_on(actual.config, job, *share); !extras.devices.empty())
        plan.releases.push_back({.time = shrink_time(job), .job = id, .amount = std::move(extras), .of_extras = true});
      share = share_on(job.elastic->core, actual.config.name);
    }
    if (share != nullptr)
      plan.releases.push_back({.time = release_time(job), .job = id, .amount = holding_on(actual.config, job, *share)});
  }
  return plan.releases;
}

Room Timeline::room_at(HostIndex host, TimePoint moment, const View& view) const {
  const HostPlan& plan = plan_of(host);
  Room room = plan.free ? *plan.free : cluster_.inventory.hosts()[host].free;
  if (moment > now_ || view.without_stragglers || !view.gone.empty()) {
    for (const auto& release : releases_on(host)) {
      if (is_released(release, moment, view)) room.give_back(release.amount);
    }
  }
  for (const auto& [ticket, share] : plan.bookings) {
    const Claim& booking = bookings_.at(ticket);
    if (binds(booking, view) && booking.span.contains(moment)) room.take(*share);
  }
  return room;
}

// Room shrinks only when a booking begins, so those are the moments to look at.
const Room& Timeline::room(HostIndex host, Span span, const View& view, Room& scratch) const {
  const HostPlan& plan = plan_of(host);
  if (span.from == now_ && plan.bookings.empty() && view.gone.empty() && !view.without_stragglers) {
    return plan.free ? *plan.free : cluster_.inventory.hosts()[host].free;
  }
  scratch = room_at(host, span.from, view);
  for (const auto& [ticket, share] : plan.bookings) {
    const Claim& booking = bookings_.at(ticket);
    if (binds(booking, view) && span.contains(booking.span.from))
      scratch.keep_within(room_at(host, booking.span.from, view));
  }
  return scratch;
}

std::vector<Timeline::Release<std::int64_t>> Timeline::releases_under(const Counter& counter) const {
  const auto started = started_.find(counter);
  auto releases = started == started_.end() ? std::vector<Release<std::int64_t>>() : started->second;
  for (const auto& [id, amount] : cluster_.limits().tally(counter).holders) {
    const Job& job = *cluster_.find(id);
    const std::int64_t kept = lends_extras(job, cluster_.inventory)
                                  ? amount_of(cluster_.policy().limits[counter.limit], job.elastic->core)
                                  : amount;
    releases.push_back({.time = release_time(job), .job = id, .amount = kept});
    if (kept != amount)
      releases.push_back({.time = shrink_time(job), .job = id, .amount = amount - kept, .of_extras = true});
  }
  return releases;
}

std::int64_t Timeline::used_at(const Counter& counter, TimePoint moment, const View& view) const {
  std::int64_t used = 0;
  if (moment == now_ && !view.without_stragglers && view.gone.empty()) {
    used = cluster_.limits().tally(counter).amount;
    if (const auto started = started_.find(counter); started != started_.end()) {
      for (const auto& release : started->second) used += release.amount;
    }
  } else {
    for (const auto& release : releases_under(counter)) {
      if (!is_released(release, moment, view)) used += release.amount;
    }
  }
  for (const auto& [ticket, booking] : bookings_) {
    if (binds(booking, view) && booking.span.contains(moment) && std::ranges::count(booking.counters, counter) > 0) {
      used += amount_of(cluster_.policy().limits[counter.limit], booking.allocation);
    }
  }
  return used;
}

std::int64_t Timeline::most_used(const Counter& counter, Span span, const View& view) const {
  if (cluster_.policy().limits[counter.limit].per == LimitPer::kJob) return 0;
  std::int64_t most = used_at(counter, span.from, view);
  for (const auto& [ticket, booking] : bookings_) {
    if (binds(booking, view) && span.contains(booking.span.from) && std::ranges::count(booking.counters, counter) > 0) {
      most = std::max(most, used_at(counter, booking.span.from, view));
    }
  }
  return most;
}

std::vector<TimePoint> Timeline::releases(std::span<const HostIndex> hosts, std::span<const Counter> counters) const {
  std::vector<TimePoint> times;
  for (const HostIndex host : hosts) {
    for (const auto& release : releases_on(host)) times.push_back(hastened(release.time, release.job));
  }
  for (const Counter& counter : counters) {
    for (const auto& release : releases_under(counter)) times.push_back(hastened(release.time, release.job));
  }
  for (const auto& [ticket, booking] : bookings_) times.push_back(booking.span.until);
  return times;
}

void Timeline::start(const Claim& claim) {
  for (const HostShare& share : claim.allocation) {
    const HostIndex host = *cluster_.inventory.index_of(share.host);
    HostPlan& plan = own_plan_of(host);
    if (!plan.free) plan.free = cluster_.inventory.hosts()[host].free;
    plan.free->take(share);
    plan.releases.push_back({.time = claim.span.until, .amount = share});
    Vacancy& vacancy = own_vacancy_on(host);
    vacancy.free = Bulk::of(*plan.free, cluster_.inventory.hosts()[host].config);
    vacancy.add({.time = claim.span.until, .amount = Bulk::of(share)});
  }
  for (const Counter& counter : claim.counters) {
    started_[counter].push_back(
        {.time = claim.span.until, .amount = amount_of(cluster_.policy().limits[counter.limit], claim.allocation)});
  }
}

Timeline::Ticket Timeline::book(Claim claim) {
  const Ticket ticket = next_ticket_++;
  for (const HostShare& share : bookings_.emplace(ticket, std::move(claim)).first->second.allocation) {
    own_plan_of(*cluster_.inventory.index_of(share.host)).bookings.emplace_back(ticket, &share);
  }
  return ticket;
}

void Timeline::cancel(Ticket ticket) {
  for (const HostShare& share : bookings_.at(ticket).allocation) {
    std::erase_if(own_plan_of(*cluster_.inventory.index_of(share.host)).bookings,
                  [&](const auto& part) { return part.first == ticket; });
  }
  bookings_.erase(ticket);
}

}  // namespace muster
