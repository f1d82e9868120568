#include "scheduler/schedule.h"

#include <algorithm>

#include "scheduler/diary.h"
#include "scheduler/preemption_guard.h"
#include "scheduler/takeover_search.h"
#include "scheduler/task_tally.h"
#include "scheduler/turns.h"

namespace muster {
namespace {

Level level_in(const Rank& rank) { return {.firm = !rank.soft, .tier = static_cast<std::uint32_t>(-rank.depth)}; }

class Pass {
 public:
  Pass(const ClusterState& cluster, TimePoint now, std::size_t most_starts)
      : cluster_(cluster),
        now_(now),
        most_starts_(most_starts),
        planner_(cluster, now),
        diary_(planner_),
        fair_share_(cluster, now) {}

  Plan run() {
    if (!can_preempt_) start_due_jobs({});
    if (!is_over()) line_up();
    while (!is_over() && !at_standstill_ && has_next_turn()) {
      start_due_jobs(level_in(*turns_.first()));
      if (!is_over()) take_next_turn();
      call_for_another_if(plan_.starts.size() >= most_starts_);
    }
    if (!is_over()) start_due_jobs({});
    // A booked job may stand behind a twin that could not start.
    for (const JobId id : cluster_.booked()) {
      if (const Diary::Entry* entry = diary_.find(id); entry != nullptr && !is_over() && !served_.contains(id)) {
        serve(*cluster_.find(id), {entry->applicant});
      }
    }
    const auto has_victims = [](const auto& takeover) { return !takeover.second.victims.empty(); };
    call_for_another_if(!diary_.all_hold() || std::ranges::any_of(plan_.takeovers, has_victims));
    note_bookings();
    // No alarm is set for the very next moment, and the job may need to wait for nothing.
    const auto is_due = [&](const auto& change) {
      return change.second && change.second->time <= planner_.timeline().soon();
    };
    call_for_another_if(std::ranges::any_of(plan_.bookings, is_due));
    return std::move(plan_);
  }

 private:
  // For when a booking has gone or moved, so that jobs which were passed over may now start or be booked.
  void call_for_another_if(bool needed) { plan_.unfinished = plan_.unfinished || needed; }

  // The next pass usually begins at once, so that those jobs keep their places exactly. On a large cluster that would
  // happen every few starts, and a pass costs as much as fifty, so there it goes on to its end first.
  [[nodiscard]] bool is_over() const { return plan_.unfinished && (!goes_on_ || plan_.starts.size() >= most_starts_); }

  // Those of a lower level wait until the higher ones have had their turns, or they might be preempted as they start.
  void start_due_jobs(Level down_to) {
    if (due_started_down_to_ && *due_started_down_to_ <= down_to) return;
    due_started_down_to_ = down_to;
    for (const JobId id : cluster_.booked()) {
      const Diary::Entry* entry = diary_.find(id);
      if (entry == nullptr || entry->applicant.level < down_to) continue;
      const Applicant applicant = entry->applicant;
      if (tasks_.left_of(*applicant.job) == 0) {
        diary_.erase(id);
      } else if (entry->booking.time <= planner_.timeline().soon()) {
        const Booking at_once{.time = now_, .allocation = entry->booking.allocation, .firm = entry->booking.firm};
        Placed placed = planner_.place_at(applicant, now_);
        // An elastic job's next size was worked out around the core that it had.
        const bool stays = applicant.job->elastic->last_gpus != 0;
        if ((!placed || stays) && planner_.holds(applicant, at_once, true)) placed = at_once.allocation;
        if (placed) start(applicant, *std::move(placed));
        call_for_another_if(!plan_.starts.empty());
      }
    }
  }

  void line_up() {
    if (rules_.backfill && !can_preempt_) {
      lineup_.emplace(cluster_, now_, fair_share_, prospects_,
                      Lineup::Handlers{.enter = std::bind_front(&TurnOrder::enter_line, &turns_),
                                       .is_open_to_bookings = std::bind_front(&Pass::is_open_to_bookings, this),
                                       .revision = [this] { return revision(); }});
      return;
    }
    for (const auto& [resources, queue] : cluster_.queues()) {
      for (const auto& [terms, line] : queue.lines) turns_.enter_line(queue, line, Lineup::Turns::kBoth);
    }
  }

  bool has_next_turn() {
    while (lineup_ && lineup_->enter_ahead_of(turns_.first())) {
    }
    return turns_.first() != nullptr;
  }

  [[nodiscard]] std::uint64_t revision() const {
    return plan_.starts.size() + plan_.takeovers.size() + diary_.revision();
  }

  // A plain job of the queue with this line's time limit, whoever might own it.
  [[nodiscard]] Applicant typical_of(const Queue& queue, const Line& line, const Partition& partition) const {
    const Job& job = *cluster_.find(line.begin()->job);
    return {.job = &job,
            .demand = &*queue.demand,
            .partition = &partition,
            .level = {.firm = true, .tier = partition.config.policy.tier},
            .time_limit = job.spec->time_limit.value_or(partition.default_time())};
  }

  bool is_open_to_bookings(const Queue& queue) {
    const bool is_open = std::ranges::any_of(turns_.partitions_of(queue), [&](const Partition* partition) {
      return diary_.is_open_to(typical_of(queue, queue.lines.begin()->second, *partition));
    });
    passed_over_ = passed_over_ || !is_open;
    return is_open;
  }

  bool has_a_chance(const Queue& queue, const Line& line) {
    if (is_open_to_bookings(queue)) return true;
    return std::ranges::any_of(turns_.partitions_of(queue), [&](const Partition* partition) {
      const Applicant applicant = typical_of(queue, line, *partition);
      if (applicant.job->spec->deadline || takeovers_.by_shrinking(applicant)) return true;
      if (without_room_.contains({applicant.demand, partition, nullptr})) return false;
      if (planner_.place_at(applicant, now_, {.any_will_do = true})) return true;
      const Placed placed = planner_.place_at(applicant, now_, {.no_bookings = true});
      return placed && diary_.could_make_way_for(applicant, *placed);
    });
  }

  void take_next_turn() {
    const Turn turn = turns_.take_first();
    // It was entered while it still had a chance.
    if (!turn.overdue && turn.is_plain && prospects_.rules_out(*turn.queue, turn.time_limit)) return;
    const Job& job = *cluster_.find(turn.rank.arrival.job);
    // Its owner's starts in this pass may have cost it its place.
    if (!plan_.starts.empty() && turns_.rank_of(job, turn) > turn.rank) {
      turns_.put_back(turn, job);
      return;
    }
    current_ = turn;
    const bool done = tasks_.left_of(job) == 0;
    if (turn.overdue && rules_.backfill) {
      const std::size_t starts = plan_.starts.size();
      if (!done && diary_.find(job.id) == nullptr && turns_.is_overdue(job)) serve_overdue(applicants_for(job, turn));
      // Its twin may be the next to have arrived.
      if (rules_.order == QueueOrder::kArrival && plan_.starts.size() > starts)
        turns_.enter(turn, turn.line->lower_bound(turn.rank.arrival), true);
    } else if (done || serve(job, applicants_for(job, turn))) {
      turns_.enter(turn, turn.line->lower_bound(turn.rank.arrival), false);
    } else if (const Diary::Entry* entry = diary_.find(job.id); entry != nullptr && can_take_over_) {
      // While it waits for its victims to leave, its twins may choose theirs.
      turns_.enter(turn, turn.line->upper_bound(turn.rank.arrival), false);
    } else if (entry == nullptr && turn.overdue) {
      serve_overdue(applicants_for(job, turn));  // It may be waiting under a limit.
    } else if (lineup_) {
      prospects_.survey(*turn.queue, revision());
    }
    if (is_put_off()) turns_.put_back(*current_, job);
    current_.reset();
  }

  [[nodiscard]] bool is_put_off() const { return current_ && current_->beyond_quota && !current_->rank.soft; }

  [[nodiscard]] std::vector<Applicant> applicants_for(const Job& job, const Turn& turn) const {
    std::vector<Applicant> applicants;
    for (const Partition* partition : turn.partitions) {
      if (auto applicant = planner_.applicant(job, *turn.queue->demand, *partition))
        applicants.push_back(*std::move(applicant));
    }
    return applicants;
  }

  void serve_overdue(const std::vector<Applicant>& applicants) {
    std::vector<Applicant> allowed;
    for (const Applicant& applicant : applicants) {
      if (const Counter* counter = planner_.full_counter(applicant)) {
        if (diary_.find(applicant.job->id) == nullptr) diary_.request_under(*counter, applicant);
      } else {
        if (diary_.has_place_for(applicant) && try_to_start(applicant)) return;
        allowed.push_back(applicant);
      }
    }
    passed_over_ = true;
    if (!allowed.empty() && !is_put_off() && diary_.find(allowed.front().job->id) == nullptr) diary_.request(allowed);
  }

  // Under a full limit only a booked job has a place. And one that has preempted may not start as a guest, or its
  // victims could preempt it in turn.
  [[nodiscard]] bool may_start_as(const Applicant& applicant, const Diary::Entry* booked) const {
    if (booked == nullptr) return planner_.full_counter(applicant) == nullptr;
    return applicant.level.tier >= booked->applicant.level.tier || !awaits_victims(cluster_, *applicant.job);
  }

  // Returns whether one of the record's tasks has been seen to, so that the next can have a turn.
  bool serve(const Job& job, std::vector<Applicant> applicants) {
    served_.insert(job.id);
    const Diary::Entry* entry = diary_.find(job.id);
    const std::vector<Applicant> all = can_take_over_ ? applicants : std::vector<Applicant>();
    std::erase_if(applicants, [&](const Applicant& each) { return !may_start_as(each, entry); });
    for (Applicant& applicant : applicants) {
      if (entry != nullptr && entry->applicant.partition == applicant.partition)
        applicant.level = entry->applicant.level;
      if (try_to_start(applicant)) return true;
    }
    if (is_put_off()) return false;
    const auto reclaims = [&](const Applicant& each) { return try_to_reclaim(each); };
    if (takeovers_.can_shrink() && entry == nullptr && std::ranges::any_of(all, reclaims)) return true;
    const auto preempts = [&](const Applicant& each) { return try_to_preempt(each); };
    if (can_preempt_ && std::ranges::any_of(entry != nullptr ? applicants : all, preempts)) return true;
    if (diary_.find(job.id) != nullptr) {
      for (const Applicant& applicant : applicants) try_to_advance(applicant);
    } else {
      diary_.request(applicants);
    }
    for (const Applicant& applicant : applicants) {
      if (!rules_.backfill) halt_at(applicant);
      if (can_preempt_) guard_.note_waiting(applicant);
      passed_over_ = true;
    }
    return false;
  }

  // Without backfill, no job passes one that waits for the same hosts.
  void halt_at(const Applicant& applicant) {
    const HostSet usable = planner_.usable_hosts(applicant);
    if (!planner_.fits_when_idle(applicant, usable)) return;
    if (!halted_) halted_.emplace(usable.size());
    *halted_ |= usable;
    at_standstill_ =
        !can_preempt_ && cluster_.inventory.reservations().empty() && *halted_ == HostSet(usable.size(), true);
  }

  [[nodiscard]] bool is_halted(const Applicant& applicant) const {
    return halted_ && (HostSet(*halted_) &= applicant.partition->host_set).any();
  }

  // Those of its partition where no owner will want the room back. Empty if that is all or none of them.
  std::vector<HostIndex> safe_hosts(const Applicant& applicant, std::span<const HostIndex> among) const {
    std::vector<HostIndex> safe;
    std::ranges::copy_if(among, std::back_inserter(safe), [&](HostIndex host) {
      return cluster_.inventory.hosts()[host].top_tier <= applicant.level.tier;
    });
    return safe.size() == among.size() ? std::vector<HostIndex>() : safe;
  }

  bool try_to_start(Applicant applicant) {
    const std::tuple shape(applicant.demand, applicant.partition, applicant.reservation);
    if (without_room_.contains(shape)) return false;
    std::vector<HostIndex> hosts;  // Empty for all.
    if (halted_) {
      hosts = (HostSet(applicant.partition->host_set) -= *halted_).list();
      if (hosts.empty()) return false;
    }

    // A guest goes where no owner will want the room back, if it can.
    if (cluster_.inventory.has_tiers() && !applicant.demand->wants_most_nodes) {
      const std::vector<HostIndex> safe = safe_hosts(applicant, halted_ ? hosts : applicant.partition->hosts);
      Placed placed = safe.empty() ? std::unexpected(nullptr) : planner_.place_at(applicant, now_, {.hosts = safe});
      if (placed) return start(applicant, *std::move(placed));
    }
    if (Placed placed = planner_.place_at(applicant, now_, {.hosts = hosts}))
      return start(applicant, *std::move(placed));
    if (!planner_.place_at(applicant, now_,
                           {.no_bookings = true, .no_reservations = true, .no_limits = true, .any_will_do = true})) {
      without_room_.insert(shape);
      return false;
    }
    Placed placed = planner_.place_at(applicant, now_, {.no_bookings = true, .hosts = hosts});
    if (placed && diary_.make_way_for(applicant, *placed)) {
      const bool started = start(applicant, *std::move(placed));
      call_for_another_if(prospects_.rules_out_any());  // The booking may have stood in their way too.
      return started;
    }

    for (const Seconds limit : shorter_limits(applicant)) {
      applicant.time_limit = limit;
      placed = planner_.place_at(applicant, now_, {.hosts = hosts});
      if (placed) return start(applicant, *std::move(placed));
    }
    return false;
  }

  // With --time-min: the whole minutes until each barrier, the longest first.
  [[nodiscard]] std::set<Seconds, std::greater<>> shorter_limits(const Applicant& applicant) const {
    std::set<Seconds, std::greater<>> limits;
    const std::optional<Seconds>& least = applicant.job->spec->time_min;
    for (const TimePoint barrier : least ? planner_.barriers(applicant) : std::vector<TimePoint>()) {
      const Seconds limit = std::chrono::floor<std::chrono::minutes>(barrier - now_);
      if (limit >= *least && limit < applicant.time_limit && is_known(barrier, now_)) limits.insert(limit);
    }
    return limits;
  }

  bool start(const Applicant& applicant, Allocation allocation) {
    if (current_ && !current_->rank.soft &&
        !planner_.is_within_quota(*applicant.job, applicant.partition, gpus_in(allocation))) {
      current_->beyond_quota = true;
      return false;
    }
    if (guard_.invites_preemption(applicant, allocation)) return false;
    const Job& job = *applicant.job;
    const auto length = std::chrono::ceil<Seconds>(planner_.span_from(applicant, now_).until - now_);
    const std::uint32_t priority = turns_.priority_of(job);
    use_up_task(job);
    planner_.start(applicant, allocation);
    fair_share_.charge(Payer::of(job, cluster_.policy()), cost_of(allocation, cluster_.policy().scheduling));
    plan_.starts.push_back({.job = job.id,
                            .partition = applicant.partition->config.name,
                            .allocation = std::move(allocation),
                            .time_limit = std::min(length, kUnlimited),
                            .priority = priority});
    return true;
  }

  bool try_to_preempt(const Applicant& applicant) {
    if (is_halted(applicant)) return false;
    const Diary::Entry* entry = diary_.find(applicant.job->id);
    std::optional<Takeover> takeover =
        takeovers_.by_preempting(applicant, entry != nullptr ? &entry->booking : nullptr);
    if (!takeover || (entry != nullptr && guard_.is_less_safe(applicant, takeover->booking, *entry))) return false;
    if (!takeover->victims.empty() && !guard_.stays_within_quota(applicant, takeover->booking, plan_)) return false;
    if (!takeover->victims.empty() && try_other_partitions(applicant)) return true;
    for (const Victim& victim : takeover->victims) planner_.timeline().hasten(victim.job, victim.deadline);
    take_over(applicant, *std::move(takeover));
    return true;
  }

  bool try_to_reclaim(const Applicant& applicant) {
    std::optional<Takeover> takeover = is_halted(applicant) ? std::nullopt : takeovers_.by_shrinking(applicant);
    if (!takeover) return false;
    if (!try_other_partitions(applicant)) take_over(applicant, *std::move(takeover));
    return true;
  }

  void take_over(const Applicant& applicant, Takeover takeover) {
    const Job& job = *applicant.job;
    use_up_task(job);
    if (auto sooner = planner_.earliest_booking(applicant, takeover.booking.time))
      takeover.booking = *std::move(sooner);
    Timeline::Claim claim = planner_.claim(applicant, takeover.booking.time, takeover.booking.allocation);
    claim.job = {};  // It binds the record's other tasks too.
    planner_.timeline().book(std::move(claim));
    plan_.takeovers.emplace_back(job.id, std::move(takeover));
  }

  bool try_other_partitions(const Applicant& applicant) {
    const Job& job = *applicant.job;
    return std::ranges::any_of(open_partitions(job.spec->resources, cluster_.inventory), [&](const Partition* other) {
      const auto there = planner_.applicant(job, *applicant.demand, *other);
      return other != applicant.partition && there && planner_.full_counter(*there) == nullptr && try_to_start(*there);
    });
  }

  void try_to_advance(const Applicant& applicant) {
    const Diary::Entry& entry = *diary_.find(applicant.job->id);
    if (applicant.level < entry.applicant.level) return;
    std::optional<Booking> sooner = planner_.earliest_booking(applicant, entry.booking.time);
    if (sooner && (sooner->firm || !entry.booking.firm)) {
      diary_.put(applicant, *std::move(sooner));
      call_for_another_if(passed_over_);
    }
  }

  void use_up_task(const Job& job) {
    tasks_.use_one_of(job);
    if (diary_.find(job.id) == nullptr) return;
    diary_.erase(job.id);
    call_for_another_if(passed_over_ || (job.array && job.array->throttle != 0));
  }

  void note_bookings() {
    for (const JobId id : cluster_.booked()) {
      if (diary_.find(id) != nullptr || tasks_.has_used(id)) continue;
      plan_.bookings.emplace_back(id, std::nullopt);
      plan_.unfinished = true;  // It may have been holding a place under its array's throttle.
    }
    for (const auto& [id, entry] : diary_.entries()) {
      if (tasks_.has_used(id) || entry.applicant.job->booking != entry.booking)
        plan_.bookings.emplace_back(id, entry.booking);
    }
  }

  const ClusterState& cluster_;
  const Scheduling& rules_ = cluster_.policy().scheduling;
  TimePoint now_;
  std::size_t most_starts_;
  Planner planner_;
  Diary diary_;
  FairShare fair_share_;
  TaskTally tasks_{cluster_, diary_};
  TakeoverSearch takeovers_{planner_};
  PreemptionGuard guard_{planner_, diary_, tasks_, now_};
  bool can_preempt_ = takeovers_.can_preempt();
  bool can_take_over_ = can_preempt_ || takeovers_.can_shrink();
  bool goes_on_ = is_large(cluster_.inventory) && rules_.backfill && !can_take_over_;
  Plan plan_;

  Prospects prospects_{cluster_.waiting(), std::bind_front(&Pass::has_a_chance, this)};
  std::optional<Lineup> lineup_;  // Without one, every line is entered at the start.
  TurnOrder turns_{planner_, fair_share_, [this](const Job& job) { return tasks_.left_of(job) > 0; }};
  std::set<JobId> served_;
  std::optional<Turn> current_;
  std::optional<Level> due_started_down_to_;
  bool passed_over_ = false;  // Some job has been left waiting.
  std::optional<HostSet> halted_;
  bool at_standstill_ = false;  // No later turn can change anything.

  // Room only shrinks during a pass, so what has failed once is not tried again.
  std::set<std::tuple<const Demand*, const Partition*, const ReservedHosts*>> without_room_;
};

}  // namespace

Plan schedule(const ClusterState& cluster, TimePoint now, std::size_t most_starts) {
  return cluster.queues().empty() ? Plan{} : Pass(cluster, now, most_starts).run();
}

std::optional<TimePoint> next_turning_point(const ClusterState& cluster, TimePoint now) {
  if (cluster.queues().empty()) return std::nullopt;
  std::optional<TimePoint> next;
  const auto mind = [&](TimePoint time) {
    if (time > now && is_known(time, now)) next = earliest(next, time);
  };
  for (const JobId id : cluster.booked()) {
    // One for the very next moment waits for jobs that are slow to die, and their end calls for a pass.
    if (const TimePoint time = cluster.find(id)->booking->time; time > now + Milliseconds{1}) mind(time);
  }
  for (const ReservedHosts& reserved : cluster.inventory.reservations()) {
    if (const std::optional<Span> span = reserved.config.next_span(now))
      mind(span->from > now ? span->from : span->until);
  }
  for (const auto& [key, grant] : cluster.quota_grants) mind(grant.until.value_or(now));
  return next;
}

}  // namespace muster
