#pragma once

#include <optional>
#include <vector>

#include "scheduler/limit_check.h"
#include "scheduler/quota.h"
#include "scheduler/shortlist.h"
#include "scheduler/timeline.h"

namespace muster {

// A waiting job, as it would run in one of its partitions.
struct Applicant {
  const Job* job{};
  const Demand* demand{};
  const Partition* partition{};
  const ReservedHosts* reservation{};
  Level level;
  Seconds time_limit{};
  std::vector<Counter> counters;
};

// What to suppose in trying a job out.
struct Supposing {
  bool no_bookings{};      // Of hosts. What they count under limits stands.
  bool no_reservations{};  // Nor any end of a pilot.
  bool no_limits{};
  bool hosts_come_back{};  // Those that have not been lost for long, as after a restart of the controller.
  bool shrunk{};           // Elastic jobs have only their cores.
  bool any_will_do{};      // The question is whether it fits, and not where best.
  std::span<const JobId> gone;
  std::span<const HostIndex> hosts;  // Only these of the partition's, if any are given.
};

// The checks that decide where and when a job can run. The pass makes its plan with them, and reasons come from them.
class Planner {
 public:
  Planner(const ClusterState& cluster, TimePoint now) : cluster_(cluster), now_(now), timeline_(cluster, now) {}

  [[nodiscard]] const ClusterState& cluster() const { return cluster_; }
  [[nodiscard]] TimePoint now() const { return now_; }
  [[nodiscard]] Timeline& timeline() { return timeline_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

  // Of a waiting job if it started there now, or of a running one.
  [[nodiscard]] Level level_of(const Job& job, const Partition* partition) const;
  [[nodiscard]] bool is_within_quota(const Job& job, const Partition* partition, Milli gpus) const;
  // Whether it asks for no more than the quota leaves, but would get more: whole hosts, or more of them than it needs.
  [[nodiscard]] bool strays_beyond_quota(const Applicant& applicant, const Allocation& allocation) const;
  [[nodiscard]] const QuotaUse& quota_use_of(Uid uid) const;

  // Absent if the job's reservation is not on.
  [[nodiscard]] std::optional<Applicant> applicant(const Job& job, const Demand& demand,
                                                   const Partition& partition) const;
  [[nodiscard]] std::optional<Applicant> booked_applicant(const Job& job) const;

  // From a start to the end of the time limit, or of what a deadline or its reservation leaves.
  [[nodiscard]] Span span_from(const Applicant& applicant, TimePoint start) const;
  [[nodiscard]] Timeline::Claim claim(const Applicant& applicant, TimePoint start, Allocation allocation) const;

  // The first limit that leaves too little for the job to start now, whatever hosts it got.
  [[nodiscard]] const Counter* full_counter(const Applicant& applicant) const;
  // Whether starting it now would leave the other no room under a limit that they share.
  [[nodiscard]] bool would_shut_out(const Applicant& applicant, const Allocation& allocation,
                                    const Applicant& other) const;

  [[nodiscard]] Placed place_at(const Applicant& applicant, TimePoint start, const Supposing& supposing = {}) const;
  [[nodiscard]] std::optional<Booking> earliest_booking(const Applicant& applicant,
                                                        TimePoint before = TimePoint::max()) const;

  // Whether the booking can still be kept; `to_the_moment` allows nothing for jobs that are slow to end,
  // or for hosts that have yet to reconnect.
  [[nodiscard]] bool holds(const Applicant& applicant, const Booking& booking, bool to_the_moment = false) const;

  [[nodiscard]] const HostSet& hosts_in_service() const;
  // Those in service that could carry a part of it.
  [[nodiscard]] HostSet usable_hosts(const Applicant& applicant) const;
  [[nodiscard]] bool fits_when_idle(const Applicant& applicant, const HostSet& hosts) const;

  // What a job has to end before, in no order: the starts of bookings and reservations, and the ends of pilots.
  [[nodiscard]] std::vector<TimePoint> barriers(const Applicant& applicant) const;

  // Another's reservation of the host that reaches into the span.
  [[nodiscard]] const ReservedHosts* reservation_in_way(const Applicant& applicant, HostIndex host, Span span) const;

  // Enters the stored bookings as they are, for those who only look. A pass has a Diary for that.
  void take_in_bookings();

  void start(const Applicant& applicant, const Allocation& allocation);

 private:
  [[nodiscard]] bool may_use(const Applicant& applicant, HostIndex host, Span span,
                             const Supposing& supposing = {}) const;
  [[nodiscard]] std::vector<HostIndex> likely_hosts(const Applicant& applicant, TimePoint start,
                                                    const Supposing& supposing, std::size_t most = SIZE_MAX) const;
  [[nodiscard]] bool is_plain_start(Span span, const Supposing& supposing) const;
  [[nodiscard]] Placed place_in_haste(const Applicant& applicant, Span span, Supposing supposing) const;
  [[nodiscard]] Placed place_on_shortlist(const Applicant& applicant, std::span<const HostIndex> hosts, Span span,
                                          const Supposing& supposing) const;
  [[nodiscard]] Placed place_among(const Applicant& applicant, std::span<const HostIndex> hosts, Span span,
                                   const Supposing& supposing) const;
  [[nodiscard]] std::optional<Booking> earliest_among(const Applicant& applicant, std::span<const HostIndex> hosts,
                                                      Span starts_within) const;
  [[nodiscard]] std::vector<Allowance> allowances(const Applicant& applicant, Span span,
                                                  const Timeline::View& view) const;
  [[nodiscard]] std::vector<Span> reserved_spans(const Applicant& applicant, TimePoint from) const;

  const ClusterState& cluster_;
  TimePoint now_;
  Timeline timeline_;
  mutable std::map<Uid, QuotaUse> quota_uses_;
  mutable std::optional<HostSet> in_service_;
  mutable Shortlister shortlister_;
};

// The partitions of a request that start jobs now, the highest tier first and otherwise in the order given.
[[nodiscard]] std::vector<const Partition*> open_partitions(const Resources& resources, const Inventory& inventory);

}  // namespace muster
