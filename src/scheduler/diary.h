#pragma once

#include <map>
#include <optional>
#include <set>

#include "scheduler/planner.h"

namespace muster {

// The bookings during one pass: it keeps them true in the planner's timeline, and decides who may have a new one.
//
// Jobs that compete for the same hosts have one booking between them, which leaves the most for backfill. A job that
// is refused one closes its hosts to the jobs behind it, so its turn comes when the bookings there have been met.
class Diary {
 public:
  struct Entry {
    Applicant applicant;
    Booking booking;
    Timeline::Ticket ticket{};
  };

  // Takes in the state's bookings. One that can no longer be kept is made anew.
  explicit Diary(Planner& planner);

  [[nodiscard]] const std::map<JobId, Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry* find(JobId job) const;

  void put(const Applicant& applicant, Booking booking);
  void erase(JobId job);

  // Whether a booking could be given to the job, if a time is found.
  [[nodiscard]] bool has_place_for(const Applicant& applicant);

  // False if neither a booking nor a refusal of one could follow from a request, for the rest of the pass.
  [[nodiscard]] bool is_open_to(const Applicant& applicant);

  // Gives it the earliest booking among its partitions, if it may have one.
  void request(std::span<const Applicant> applicants);

  // The same for a job that waits for a limit. Each limit has one such booking, which leaves that of the hosts free.
  void request_under(const Counter& counter, const Applicant& applicant);

  // Moves bookings to other hosts or devices, at the same times, so that a job can start now with this allocation.
  [[nodiscard]] bool make_way_for(const Applicant& applicant, const Allocation& allocation);
  [[nodiscard]] bool could_make_way_for(const Applicant& applicant, const Allocation& allocation);

  // Goes up with each change.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  // False if a job of a higher level has taken what one was booked.
  [[nodiscard]] bool all_hold() const;

 private:
  using Contest = std::pair<Level, const ReservedHosts*>;
  using Shape = std::tuple<Contest, const Demand*, const Partition*>;
  enum class Reach : std::uint8_t { kNone, kNear, kAnyTime };

  struct Opening {
    HostSet hosts;  // Those that are not closed, and that no near booking of a rival could use.
    std::vector<const Applicant*> distant;
    std::size_t rivals{};
  };

  [[nodiscard]] Opening opening_for(const Applicant& applicant);
  [[nodiscard]] bool move_for(const Applicant& applicant, const Allocation& allocation, std::vector<Entry>& moved);
  void put_back(std::span<const Entry> moved, std::uint64_t revision);
  [[nodiscard]] Reach reach_of(const Applicant& applicant);
  [[nodiscard]] const HostSet& usable_hosts(const Applicant& applicant);
  void close_hosts(const Applicant& applicant);

  Planner& planner_;
  std::map<JobId, Entry> entries_;
  std::map<Contest, HostSet> closed_;
  std::set<Shape> refused_;
  std::map<Shape, HostSet> usable_;
  std::uint64_t revision_ = 0;
};

}  // namespace muster
