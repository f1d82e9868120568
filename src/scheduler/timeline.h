#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/state.h"

namespace muster {

// Jobs of a higher level go first, pass over the bookings of lower ones, and may preempt them.
struct Level {
  bool firm{};  // Within its quota, and with no preemptible QOS.
  std::uint32_t tier{};
  auto operator<=>(const Level&) const = default;
};

inline constexpr Level kHighestLevel{.firm = true, .tier = UINT32_MAX};

// A time that rests on a job with no limit is no promise.
[[nodiscard]] bool is_known(TimePoint time, TimePoint now);

// What will be free on each host and under each limit, if running jobs use all their time and booked ones start.
// What an elastic job has beyond its core comes free within its grace period.
// It reads the state only for the hosts and limits that it is asked about.
class Timeline {
 public:
  struct Claim {
    JobId job{};
    Level level;
    Span span;
    Allocation allocation;
    std::vector<Counter> counters;
  };
  using Ticket = std::size_t;

  // Who is asking, and what they suppose.
  struct View {
    std::optional<Level> level;  // Absent to pass over every booking.
    JobId self{};
    std::span<const JobId> gone;  // Running jobs that are taken to have ended.
    bool without_stragglers{};    // And so are those whose time is up, and elastic jobs are taken to have shrunk.
  };

  Timeline(const ClusterState& cluster, TimePoint now);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() = default;

  // The first moment after now.
  [[nodiscard]] TimePoint soon() const { return now_ + Milliseconds{1}; }
  [[nodiscard]] TimePoint release_time(const Job& job) const;
  [[nodiscard]] TimePoint shrink_time(const Job& job) const;  // Of an elastic one, if it is told to now.

  // The least over the span. `scratch` holds it, unless it is simply what is free now.
  [[nodiscard]] const Room& room(HostIndex host, Span span, const View& view, Room& scratch) const;
  [[nodiscard]] std::int64_t most_used(const Counter& counter, Span span, const View& view) const;

  // By the coarse picture of vacancies.h, with the jobs that have started since: no view has that room there sooner,
  // unless it takes jobs to be gone. Any time after `limit` may come as TimePoint::max().
  [[nodiscard]] TimePoint time_with(HostIndex host, const Bulk& need, TimePoint limit) const;
  [[nodiscard]] const Bulk& free_on(HostIndex host) const { return vacancy_on(host).free; }
  // Ascending: all with time_with(host, need) <= by, and perhaps some more.
  [[nodiscard]] std::span<const HostIndex> hosts_with(const Bulk& need, TimePoint by) const;

  // When more comes free on these hosts or under these limits, in no order.
  [[nodiscard]] std::vector<TimePoint> releases(std::span<const HostIndex> hosts,
                                                std::span<const Counter> counters) const;

  [[nodiscard]] const std::map<Ticket, Claim>& bookings() const { return bookings_; }
  [[nodiscard]] static bool binds(const Claim& booking, const View& view) {
    return view.level && booking.level >= *view.level && (booking.job != view.self || view.self == JobId{});
  }

  void start(const Claim& claim);
  Ticket book(Claim claim);
  void cancel(Ticket ticket);
  void hasten(JobId job, TimePoint release);
  [[nodiscard]] bool is_hastened(JobId job) const { return hastened_.contains(job); }

 private:
  template <class Amount>
  struct Release {
    TimePoint time;
    JobId job{};
    Amount amount;
    bool of_extras{};
  };
  struct HostPlan {
    std::optional<Room> free;        // Once a job has started there.
    std::optional<Vacancy> vacancy;  // The same, or once one has been hastened.
    bool has_running{};              // `releases` has those of the state too.
    std::vector<Release<HostShare>> releases;
    std::vector<std::pair<Ticket, const HostShare*>> bookings;
  };

  [[nodiscard]] const HostPlan& plan_of(HostIndex host) const { return *plans_of_hosts_[host]; }
  [[nodiscard]] HostPlan& own_plan_of(HostIndex host) const;
  [[nodiscard]] const Vacancy& vacancy_on(HostIndex host) const;
  [[nodiscard]] Vacancy& own_vacancy_on(HostIndex host);
  [[nodiscard]] const std::vector<Release<HostShare>>& releases_on(HostIndex host) const;
  [[nodiscard]] std::vector<Release<std::int64_t>> releases_under(const Counter& counter) const;
  template <class Amount>
  [[nodiscard]] bool is_released(const Release<Amount>& release, TimePoint moment, const View& view) const;
  [[nodiscard]] TimePoint hastened(TimePoint time, JobId job) const;
  [[nodiscard]] Room room_at(HostIndex host, TimePoint moment, const View& view) const;
  [[nodiscard]] std::int64_t used_at(const Counter& counter, TimePoint moment, const View& view) const;

  const ClusterState& cluster_;
  TimePoint now_;
  mutable std::deque<HostPlan> plans_{1};  // The first is empty, and stands for each host that has none of its own.
  mutable std::vector<HostPlan*> plans_of_hosts_;
  mutable std::map<std::pair<Bulk, TimePoint>, std::vector<HostIndex>> hosts_with_;
  std::map<Counter, std::vector<Release<std::int64_t>>> started_;
  std::map<Ticket, Claim> bookings_;
  Ticket next_ticket_ = 0;
  std::map<JobId, TimePoint> hastened_;
};

}  // namespace muster
