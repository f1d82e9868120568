#pragma once

#include <functional>
#include <queue>
#include <span>
#include <unordered_map>
#include <vector>

#include "scheduler/lineup.h"
#include "scheduler/planner.h"

namespace muster {

// A line's next job, in its partitions of one tier.
struct Turn {
  Rank rank;
  const Queue* queue{};
  const Line* line{};
  std::span<const Partition* const> partitions;
  std::optional<Seconds> time_limit;
  bool is_plain{};  // See LineHead.
  bool overdue{};
  bool beyond_quota{};  // It has had a turn as a job within its quota, but the room that is free would take it beyond.

  friend bool operator>(const Turn& a, const Turn& b) { return a.rank > b.rank; }
};

// The order in which a pass comes to the jobs that it has been handed.
class TurnOrder {
 public:
  TurnOrder(const Planner& planner, const FairShare& fair_share, std::function<bool(const Job&)> has_tasks_left)
      : planner_(planner), fair_share_(fair_share), has_tasks_left_(std::move(has_tasks_left)) {}

  void enter_line(const Queue& queue, const Line& line, Lineup::Turns turns);

  // Gives a turn like this one to the first job from `next` on that may start.
  void enter(Turn turn, Line::Iterator next, bool mind_overdue);

  // With its rank as it is now.
  void put_back(Turn turn, const Job& job);

  [[nodiscard]] const Rank* first() const { return turns_.empty() ? nullptr : &turns_.top().rank; }
  [[nodiscard]] Turn take_first();

  [[nodiscard]] Rank rank_of(const Job& job, const Turn& turn) const;
  [[nodiscard]] std::uint32_t priority_of(const Job& job) const;
  [[nodiscard]] bool is_overdue(const Job& job) const;

  // Those that start jobs, the highest tier first.
  [[nodiscard]] const std::vector<const Partition*>& partitions_of(const Queue& queue);

 private:
  const Planner& planner_;
  const ClusterState& cluster_ = planner_.cluster();
  const FairShare& fair_share_;
  std::function<bool(const Job&)> has_tasks_left_;
  std::unordered_map<const Queue*, std::vector<const Partition*>> partitions_;  // For the turns to point into.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
};

}  // namespace muster
