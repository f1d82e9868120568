#include "scheduler/diary.h"

#include <algorithm>

#include "base/limits.h"
#include "scheduler/preemption.h"
#include "scheduler/priority.h"

namespace muster {
namespace {

// Each is checked in every pass.
constexpr std::size_t kMostBookings = 64;

// A booking that is further off does not stand in the way of one that is nearer. In order of arrival, any with a
// known time does.
TimePoint horizon(const Planner& planner) {
  const bool by_arrival = planner.cluster().policy().scheduling.order == QueueOrder::kArrival;
  return planner.now() + std::chrono::days(by_arrival ? limits::kDays : 7);
}

bool has_expedited_jobs(const ClusterState& cluster) {
  return std::ranges::any_of(cluster.waiting().other_lines(),
                             [&](const LineHead& head) { return is_expedited(*cluster.find(head.arrival.job)->spec); });
}

auto shape_of(const Applicant& applicant) {
  return std::tuple(std::pair(applicant.level, applicant.reservation), applicant.demand, applicant.partition);
}

}  // namespace

Diary::Diary(Planner& planner) : planner_(planner) {
  const ClusterState& cluster = planner.cluster();
  if (cluster.booked().empty()) return;
  const bool overruled = has_expedited_jobs(cluster);
  std::vector<Applicant> booked;
  for (const JobId id : cluster.booked()) {
    const Job& job = *cluster.find(id);
    // These are decided afresh: no time was promised, the owner has given way, or an admin has stepped in.
    const bool yields =
        job.spec->nice > 0 && job.booking->time > planner.timeline().soon() && !awaits_victims(cluster, job);
    if (!is_known(job.booking->time, planner.now()) || yields || (overruled && !is_expedited(*job.spec))) continue;
    if (std::optional<Applicant> applicant = planner.booked_applicant(job)) booked.push_back(*std::move(applicant));
  }
  std::ranges::stable_sort(booked, [](const Applicant& a, const Applicant& b) {
    // One that was made firm goes before one whose job has only since come within its quota.
    return std::tie(b.level, b.job->booking->firm, a.job->booking->time) <
           std::tie(a.level, a.job->booking->firm, b.job->booking->time);
  });
  // Those that hold come first, so that mending one breaks no other of its level.
  for (auto first = booked.begin(); first != booked.end();) {
    const auto last =
        std::find_if(first, booked.end(), [&](const Applicant& next) { return next.level != first->level; });
    for (const Applicant& applicant : std::span(first, last)) {
      if (planner.holds(applicant, *applicant.job->booking)) put(applicant, *applicant.job->booking);
    }
    for (const Applicant& applicant : std::span(first, last)) {
      if (entries_.contains(applicant.job->id)) continue;
      const TimePoint promised = std::max(applicant.job->booking->time, planner.timeline().soon());
      if (Placed elsewhere = planner.place_at(applicant, promised)) {
        put(applicant, {.time = promised,
                        .partition = applicant.partition->config.name,
                        .allocation = *std::move(elsewhere),
                        .firm = applicant.level.firm});
      } else if (std::optional<Booking> later = planner.earliest_booking(applicant)) {
        put(applicant, *std::move(later));
      }
    }
    first = last;
  }
}

const Diary::Entry* Diary::find(JobId job) const {
  const auto found = entries_.find(job);
  return found == entries_.end() ? nullptr : &found->second;
}

void Diary::put(const Applicant& applicant, Booking booking) {
  Entry entry{.applicant = applicant, .booking = std::move(booking)};
  if (!entry.booking.firm && planner_.strays_beyond_quota(applicant, entry.booking.allocation))
    entry.applicant.level.firm = false;
  const JobId job = applicant.job->id;
  erase(job);
  entry.ticket =
      planner_.timeline().book(planner_.claim(entry.applicant, entry.booking.time, entry.booking.allocation));
  entries_.emplace(job, std::move(entry));
  ++revision_;
}

void Diary::erase(JobId job) {
  const auto entry = entries_.extract(job);
  if (!entry) return;
  planner_.timeline().cancel(entry.mapped().ticket);
  ++revision_;
}

const HostSet& Diary::usable_hosts(const Applicant& applicant) {
  const auto [entry, added] = usable_.try_emplace(shape_of(applicant));
  if (added) entry->second = planner_.usable_hosts(applicant);
  return entry->second;
}

Diary::Opening Diary::opening_for(const Applicant& applicant) {
  const Contest contest(applicant.level, applicant.reservation);
  Opening opening{.hosts = usable_hosts(applicant)};
  if (const auto closed = closed_.find(contest); closed != closed_.end()) opening.hosts -= closed->second;
  for (const auto& [job, entry] : entries_) {
    const Applicant& rival = entry.applicant;
    if (Contest(rival.level, rival.reservation) != contest || planner_.full_counter(rival) != nullptr) continue;
    ++opening.rivals;
    if (entry.booking.time > horizon(planner_)) {
      opening.distant.push_back(&rival);
    } else {
      opening.hosts -= usable_hosts(rival);
    }
  }
  return opening;
}

bool Diary::is_open_to(const Applicant& applicant) {
  return !refused_.contains(shape_of(applicant)) && opening_for(applicant).hosts.any();
}

Diary::Reach Diary::reach_of(const Applicant& applicant) {
  if (refused_.contains(shape_of(applicant))) return Reach::kNone;
  Opening opening = opening_for(applicant);
  const auto fits = [&] { return opening.hosts.any() && planner_.fits_when_idle(applicant, opening.hosts); };
  if (opening.rivals >= kMostBookings || !fits()) return Reach::kNone;
  for (const Applicant* rival : opening.distant) opening.hosts -= usable_hosts(*rival);
  return opening.distant.empty() || fits() ? Reach::kAnyTime : Reach::kNear;
}

void Diary::close_hosts(const Applicant& applicant) {
  if (!refused_.insert(shape_of(applicant)).second) return;
  ++revision_;
  const HostSet& usable = usable_hosts(applicant);
  HostSet& closed = closed_.try_emplace({applicant.level, applicant.reservation}, usable.size()).first->second;
  HostSet open = usable;
  open -= closed;
  // One that waits for a host to be mended must not hold up the others.
  if (open.any() && planner_.fits_when_idle(applicant, usable)) closed |= usable;
}

bool Diary::has_place_for(const Applicant& applicant) { return reach_of(applicant) != Reach::kNone; }

void Diary::request(std::span<const Applicant> applicants) {
  const Applicant* chosen = nullptr;
  std::optional<Booking> best;
  std::vector<const Applicant*> refused;
  for (const Applicant& applicant : applicants) {
    const Reach reach = reach_of(applicant);
    TimePoint before = reach == Reach::kNear ? horizon(planner_) : TimePoint::max();
    if (best) before = std::min(before, best->time);
    if (std::optional<Booking> found =
            reach == Reach::kNone ? std::nullopt : planner_.earliest_booking(applicant, before)) {
      best = std::move(found);
      chosen = &applicant;
    } else if (reach != Reach::kAnyTime) {
      refused.push_back(&applicant);
    }
  }
  if (chosen != nullptr) {
    put(*chosen, *std::move(best));
    return;
  }
  for (const Applicant* applicant : refused) close_hosts(*applicant);
}

void Diary::request_under(const Counter& counter, const Applicant& applicant) {
  std::size_t under_limits = 0;
  for (const auto& [job, entry] : entries_) {
    const Counter* full = planner_.full_counter(entry.applicant);
    if (full != nullptr && (*full == counter || ++under_limits == kMostBookings)) return;
  }
  if (std::optional<Booking> booking = planner_.earliest_booking(applicant)) put(applicant, *std::move(booking));
}

bool Diary::make_way_for(const Applicant& applicant, const Allocation& allocation) {
  const std::uint64_t before = revision_;
  std::vector<Entry> moved;
  if (move_for(applicant, allocation, moved)) return true;
  put_back(moved, before);
  return false;
}

bool Diary::could_make_way_for(const Applicant& applicant, const Allocation& allocation) {
  const std::uint64_t before = revision_;
  std::vector<Entry> moved;
  const bool could = move_for(applicant, allocation, moved);
  put_back(moved, before);
  return could;
}

void Diary::put_back(std::span<const Entry> moved, std::uint64_t revision) {
  for (const Entry& entry : moved) put(entry.applicant, entry.booking);
  revision_ = revision;
}

// `moved` gets the entries as they were.
bool Diary::move_for(const Applicant& applicant, const Allocation& allocation, std::vector<Entry>& moved) {
  Timeline& timeline = planner_.timeline();
  Timeline::Claim claim = planner_.claim(applicant, planner_.now(), allocation);
  claim.level = kHighestLevel;
  const Timeline::Ticket trial = timeline.book(std::move(claim));

  for (auto at = entries_.begin(); at != entries_.end();) {
    const Entry& entry = (at++)->second;
    if (entry.applicant.job == applicant.job || entry.applicant.level < applicant.level ||
        planner_.holds(entry.applicant, entry.booking))
      continue;
    Placed elsewhere = planner_.place_at(entry.applicant, std::max(entry.booking.time, timeline.soon()));
    if (!elsewhere || entry.booking.time < timeline.soon()) break;
    Booking booking = moved.emplace_back(entry).booking;
    booking.allocation = *std::move(elsewhere);
    put(moved.back().applicant, std::move(booking));
  }
  timeline.cancel(trial);
  return planner_.holds(applicant, {.time = planner_.now(), .allocation = allocation}, true);
}

bool Diary::all_hold() const {
  return std::ranges::all_of(
      entries_, [&](const auto& entry) { return planner_.holds(entry.second.applicant, entry.second.booking); });
}

}  // namespace muster
