#pragma once

#include <span>
#include <vector>

#include "scheduler/demand.h"

// A coarse picture of what is free on each host, and will be. It is quick to search, and never shows less room than
// there is, so placement need not try the hosts that it rules out.
namespace muster {

// Room without its particulars: the devices are one sum, whatever their kinds.
struct Bulk {
  std::int32_t devices{};
  std::int32_t cpus{};
  std::int32_t memory{};
  std::int32_t idleness{};  // The CPUs that are taken, negated. A job that wants a whole host needs zero.
  auto operator<=>(const Bulk&) const = default;

  [[nodiscard]] static Bulk of(const Room& room, const HostConfig& host);
  [[nodiscard]] static Bulk of(const HostShare& share);

  // No host of the demand can do with less.
  [[nodiscard]] static Bulk least_for(const Demand& demand);
  // About what each needs if the demand is spread evenly over its fewest hosts.
  [[nodiscard]] static Bulk even_part_of(const Demand& demand);

  [[nodiscard]] bool covers(const Bulk& need) const {
    return devices >= need.devices && cpus >= need.cpus && memory >= need.memory && idleness >= need.idleness;
  }
  Bulk& operator+=(const Bulk& other);
};

struct Vacancy {
  struct Release {
    TimePoint time;  // Or later.
    JobId job{};
    Bulk amount;
  };

  Bulk free;
  std::vector<Release> releases;  // In order of time.

  void add(const Release& release);

  // TimePoint::min() if it has that now, and TimePoint::max() if it never will.
  [[nodiscard]] TimePoint time_with(const Bulk& need) const;
};

class Vacancies {
 public:
  Vacancies() = default;
  explicit Vacancies(const Inventory& inventory);

  // Call these once the host's free room has changed.
  void note_taken(HostIndex index, const Host& host, const Vacancy::Release& release);
  void note_given_back(HostIndex index, const Host& host, JobId job);

  [[nodiscard]] const Vacancy& on(HostIndex host) const { return hosts_[host]; }

  // The same as on(host).time_with(need), but any time after `limit` may come as TimePoint::max().
  [[nodiscard]] TimePoint time_with(HostIndex host, const Bulk& need, TimePoint limit) const {
    if (free_[host].covers(need)) return TimePoint::min();
    return first_releases_[host] > limit ? TimePoint::max() : hosts_[host].time_with(need);
  }

  // Ascending. With TimePoint::min(), those that have it now.
  [[nodiscard]] std::vector<HostIndex> hosts_with(const Bulk& need, TimePoint by) const;

  // Those that have it now, each with all that is free there.
  [[nodiscard]] std::vector<std::pair<Bulk, HostIndex>> with_room_now(const Bulk& need) const;

 private:
  void refresh(HostIndex index, const Host& host);

  std::vector<Vacancy> hosts_;
  // Copies, side by side for searches.
  std::vector<Bulk> free_;
  std::vector<TimePoint> first_releases_;
};

}  // namespace muster
