#include "scheduler/lineup.h"

#include <algorithm>
#include <unordered_set>

#include "scheduler/priority.h"

namespace muster {
namespace {

// After this many lines in a row have come to nothing, it pays to ask which still could; and later to seek those out.
constexpr std::size_t kMissesBeforeSurvey = 32;
constexpr std::size_t kMissesBeforeSearch = 1024;

// To enter a line costs as much as to pass over this many.
constexpr std::size_t kMissesForAnEntry = 16;

bool goes_before(const Rank* first, bool ordinary, std::int64_t lag, const Arrival& arrival) {
  return first != nullptr && std::tie(first->ordinary, first->lag, first->arrival) < std::tie(ordinary, lag, arrival);
}

}  // namespace

Lineup::Lineup(const ClusterState& cluster, TimePoint now, const FairShare& fair_share, Prospects& prospects,
               Handlers handlers)
    : cluster_(cluster),
      now_(now),
      fair_share_(fair_share),
      prospects_(prospects),
      handlers_(std::move(handlers)),
      next_overdue_(cluster.waiting().plain_lines().begin()) {
  for (const LineHead& head : cluster.waiting().other_lines()) handlers_.enter(*head.queue, *head.line, Turns::kBoth);
  const bool by_arrival = cluster.policy().scheduling.order == QueueOrder::kArrival;
  for (const auto& [payer, owner] : cluster.waiting().by_owner()) {
    if (by_arrival || FairShare::is_backlog(owner.waiting) || fair_share.has_backlog(payer)) {
      cursors_.push_back({.payer = &payer, .next = owner.lines.begin(), .end = owner.lines.end()});
      feeds_.push(feed_of(cursors_.size() - 1));
      continue;
    }
    // These few gain priority as they wait.
    for (const LineHead& head : owner.lines) {
      if (head.is_plain) handlers_.enter(*head.queue, *head.line, Turns::kUsual);
    }
  }
}

Lineup::Feed Lineup::feed_of(std::size_t owner) const {
  const Cursor& cursor = cursors_[owner];
  const std::int64_t priority = fair_share_points(*cursor.payer, fair_share_, cluster_.policy()) - cursor.next->lag;
  return {.lag = -std::int64_t{sum_of({.base = priority})}, .arrival = cursor.next->arrival, .owner = owner};
}

bool Lineup::enter_ahead_of(const Rank* first) { return enter_overdue(first) || enter_usual(first); }

bool Lineup::enter_overdue(const Rank* first) {
  const auto end = cluster_.waiting().plain_lines().end();
  const TimePoint latest = now_ - cluster_.policy().scheduling.overdue_after;
  if (next_overdue_ == end || next_overdue_->lag > latest.time_since_epoch().count()) return false;
  // A job that waits under a limit may be booked even when the hosts are closed to others.
  const bool any_may_book = !cluster_.policy().limits.empty();
  const auto is_open = [&](const auto& entry) { return handlers_.is_open_to_bookings(entry.second); };
  if (const std::uint64_t revision = handlers_.revision(); !any_may_book &&
                                                           std::exchange(bookings_seen_at_, revision) != revision &&
                                                           std::ranges::none_of(cluster_.queues(), is_open)) {
    next_overdue_ = end;
    return false;
  }
  if (goes_before(first, false, next_overdue_->lag, next_overdue_->arrival)) return false;
  const LineHead& head = *next_overdue_++;
  handlers_.enter(*head.queue, *head.line, Turns::kOverdue);
  return true;
}

bool Lineup::enter_usual(const Rank* first) {
  if (prospects_.rules_out_all()) feeds_ = {};
  if (feeds_.empty() || goes_before(first, true, feeds_.top().lag, feeds_.top().arrival)) return false;
  const Feed feed = feeds_.top();
  feeds_.pop();
  Cursor& cursor = cursors_[feed.owner];
  // Its starts in this pass may have cost it its place.
  if (const Feed fresh = feed_of(feed.owner); fresh > feed) {
    feeds_.push(fresh);
    return true;
  }
  if (const std::uint64_t revision = handlers_.revision(); std::exchange(revision_, revision) != revision)
    misses_ = misses_at_search_ = 0;
  const std::size_t misses_before = misses_;
  const std::int64_t lag_before = cursor.next->lag;
  if (const LineHead& head = *cursor.next++; !leaves_out(head)) {
    handlers_.enter(*head.queue, *head.line, Turns::kUsual);
  }
  for (++misses_; cursor.next != cursor.end && leaves_out(*cursor.next); ++misses_) ++cursor.next;
  if (cursor.next != cursor.end) {
    feeds_.push({.lag = std::min<std::int64_t>(feed.lag + cursor.next->lag - lag_before, -1),
                 .arrival = cursor.next->arrival,
                 .owner = feed.owner});
  }
  if (misses_before < kMissesBeforeSurvey && misses_ >= kMissesBeforeSurvey) prospects_.survey_all(revision_);
  if (misses_ >= std::max(kMissesBeforeSearch, 4 * misses_at_search_)) narrow_down();
  return true;
}

bool Lineup::leaves_out(const LineHead& head) const {
  return !head.is_plain || prospects_.rules_out(*head.queue, head.time_limit);
}

// If many lines are left, it is cheaper to go on with only the owners who have one.
void Lineup::narrow_down() {
  misses_at_search_ = misses_;
  std::vector<Uid> owners;
  prospects_.for_each_left([&](const Queue&, const Terms& terms, const Line&) { owners.push_back(terms.uid); });
  if (owners.size() * kMissesForAnEntry <= misses_) {
    enter_the_rest();
    return;
  }
  const std::unordered_set<Uid> with_lines(owners.begin(), owners.end());
  std::vector<Feed> kept;
  for (; !feeds_.empty(); feeds_.pop()) {
    if (with_lines.contains(cursors_[feeds_.top().owner].payer->uid)) kept.push_back(feeds_.top());
  }
  feeds_ = {kept.begin(), kept.end()};
}

void Lineup::enter_the_rest() {
  feeds_ = {};
  prospects_.for_each_left([&](const Queue& queue, const Terms&, const Line& line) {
    const Job& first = *cluster_.find(line.begin()->job);
    const Payer payer = Payer::of(first, cluster_.policy());
    const auto cursor =
        std::ranges::lower_bound(cursors_, payer, {}, [](const Cursor& each) -> const Payer& { return *each.payer; });
    if (!is_plain(first) || cursor == cursors_.end() || *cursor->payer != payer || cursor->next == cursor->end) return;
    const LineHead head{.lag = -steady_priority(first, cluster_.policy()), .arrival = *line.begin()};
    if (!(head < *cursor->next)) handlers_.enter(queue, line, Turns::kUsual);
  });
}

}  // namespace muster
