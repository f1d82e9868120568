#pragma once

#include <queue>

#include "scheduler/fair_share.h"
#include "scheduler/prospects.h"

namespace muster {

// A job's place in a pass. Lower goes first.
struct Rank {
  bool soft{};
  std::int64_t depth{};  // Its tier, negated.
  bool ordinary{};       // Before these come expedited jobs, and then a turn at the booking for overdue ones.
  std::int64_t lag{};    // Its priority negated, or if overdue when it became eligible.
  Arrival arrival;
  auto operator<=>(const Rank&) const = default;
};

// Hands a pass each line just before its turn could come, so that the pass costs what it does and not what waits.
// For clusters where all jobs are of one level.
class Lineup {
 public:
  enum class Turns : std::uint8_t { kUsual, kOverdue, kBoth };
  struct Handlers {
    std::function<void(const Queue&, const Line&, Turns)> enter;
    std::function<bool(const Queue&)> is_open_to_bookings;
    std::function<std::uint64_t()> revision;  // See Prospects::survey().
  };

  Lineup(const ClusterState& cluster, TimePoint now, const FairShare& fair_share, Prospects& prospects,
         Handlers handlers);

  // Enters the next line, unless every one that is left ranks after `first`. Returns whether to ask again.
  [[nodiscard]] bool enter_ahead_of(const Rank* first);

 private:
  // An owner with a backlog, whose lines keep their order whatever the usage.
  struct Feed {
    std::int64_t lag{};
    Arrival arrival;
    std::size_t owner{};
    friend bool operator>(const Feed& a, const Feed& b) {
      return std::tie(a.lag, a.arrival) > std::tie(b.lag, b.arrival);
    }
  };
  struct Cursor {
    const Payer* payer{};
    LineHeads::Iterator next;
    LineHeads::Iterator end;
  };

  [[nodiscard]] Feed feed_of(std::size_t owner) const;
  [[nodiscard]] bool enter_overdue(const Rank* first);
  [[nodiscard]] bool enter_usual(const Rank* first);
  [[nodiscard]] bool leaves_out(const LineHead& head) const;
  void narrow_down();
  void enter_the_rest();

  const ClusterState& cluster_;
  TimePoint now_;
  const FairShare& fair_share_;
  Prospects& prospects_;
  Handlers handlers_;
  LineHeads::Iterator next_overdue_;
  std::optional<std::uint64_t> bookings_seen_at_;
  std::vector<Cursor> cursors_;  // In order of payer.
  std::priority_queue<Feed, std::vector<Feed>, std::greater<>> feeds_;
  std::uint64_t revision_ = 0;
  std::size_t misses_ = 0;  // Lines that have come to nothing under that revision.
  std::size_t misses_at_search_ = 0;
};

}  // namespace muster
