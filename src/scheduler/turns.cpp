#include "scheduler/turns.h"

#include <algorithm>

#include "scheduler/preemption.h"
#include "scheduler/priority.h"

namespace muster {

const std::vector<const Partition*>& TurnOrder::partitions_of(const Queue& queue) {
  const auto [entry, added] = partitions_.try_emplace(&queue);
  if (added && queue.demand) entry->second = open_partitions(queue.resources, cluster_.inventory);
  return entry->second;
}

void TurnOrder::enter_line(const Queue& queue, const Line& line, Lineup::Turns turns) {
  const auto tier = [](const Partition* partition) { return partition->config.policy.tier; };
  const auto& open = partitions_of(queue);
  for (auto first = open.begin(); first != open.end();) {
    const auto last = std::ranges::upper_bound(open, tier(*first), std::greater(), tier);
    enter({.queue = &queue, .line = &line, .partitions = {first, last}, .overdue = turns == Lineup::Turns::kOverdue},
          line.begin(), turns != Lineup::Turns::kUsual);
    first = last;
  }
}

void TurnOrder::enter(Turn turn, Line::Iterator next, bool mind_overdue) {
  while (next != turn.line->end() && !has_tasks_left_(cluster_.job(next->job))) ++next;
  if (next == turn.line->end()) return;
  const Job& job = cluster_.job(next->job);
  turn.time_limit = job.spec->time_limit;
  turn.is_plain = is_plain(job);
  const auto push = [&](bool overdue) {
    turn.overdue = overdue;
    put_back(turn, job);
  };
  // Without backfill a job has one turn, since nothing passes it once that has come.
  if (!cluster_.policy().scheduling.backfill) {
    push(is_overdue(job));
    return;
  }
  if (!turn.overdue) push(false);
  if (mind_overdue && is_overdue(job)) push(true);
}

void TurnOrder::put_back(Turn turn, const Job& job) {
  turn.rank = rank_of(job, turn);
  turns_.push(turn);
}

Turn TurnOrder::take_first() {
  const Turn turn = turns_.top();
  turns_.pop();
  return turn;
}

Rank TurnOrder::rank_of(const Job& job, const Turn& turn) const {
  Level level;
  for (const Partition* partition : turn.partitions) level = std::max(level, planner_.level_of(job, partition));
  return {.soft = !level.firm || turn.beyond_quota,
          .depth = -std::int64_t{level.tier},
          .ordinary = !turn.overdue && !is_expedited(*job.spec),
          .lag = turn.overdue ? job.eligible_time->time_since_epoch().count() : -std::int64_t{priority_of(job)},
          .arrival = Arrival::of(job)};
}

std::uint32_t TurnOrder::priority_of(const Job& job) const {
  return sum_of(priority_parts(job, fair_share_, cluster_.policy(), planner_.now()));
}

// A backlog would otherwise put its owner ahead of everyone, whatever the shares.
bool TurnOrder::is_overdue(const Job& job) const {
  const Scheduling& rules = cluster_.policy().scheduling;
  if (planner_.now() - *job.eligible_time < rules.overdue_after || job.spec->nice > 0 || job.spec->priority)
    return false;
  const Payer payer = Payer::of(job, cluster_.policy());
  return rules.order == QueueOrder::kArrival || !fair_share_.has_backlog(payer) || !fair_share_.holds_too_much(payer);
}

}  // namespace muster
