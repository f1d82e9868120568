#include "scheduler/sizing.h"

#include <algorithm>
#include <deque>

#include "model/elastic.h"
#include "scheduler/fair_share.h"
#include "scheduler/spare.h"

namespace muster {
namespace {

// A job does not grow into GPUs that it would have to leave again sooner than this, and its grace period.
constexpr Seconds kWorthGrowingFor{120};

std::uint32_t size_of(const Allocation& allocation) { return totals_of(allocation).gpus; }

struct Stretcher {
  enum class Phase : std::uint8_t { kFresh, kRunning, kStopping, kPinned };  // For the last, see lends_extras().

  [[nodiscard]] const Job& job() const { return *applicant.job; }
  [[nodiscard]] const Elasticity& elasticity() const { return *job().spec->resources->elasticity; }
  [[nodiscard]] std::uint32_t most() const { return job().elastic->chosen_gpus.value_or(elasticity().most_gpus); }
  [[nodiscard]] TimePoint next_growth() const {
    return job().elastic->last_growth ? *job().elastic->last_growth + elasticity().interval : TimePoint{};
  }
  // What it would have beyond its core, for each share of the cluster that it is entitled to.
  [[nodiscard]] double load_at(std::uint32_t gpus) const { return (gpus - size_of(job().elastic->core)) / weight; }

  Demand demand;
  Applicant applicant;
  Phase phase{};
  std::uint32_t size{};
  std::vector<HostIndex> hosts;  // Those that it may grow on.
  double weight{};
  std::uint32_t goal{};  // The most that it is to get in the division at hand.
  Allocation trial;      // What it has got in that so far.
};
using Phase = Stretcher::Phase;

bool is_short(const Stretcher* each) { return size_of(each->trial) < each->goal; }

// Gives out one step at a time, to whoever has the least for their share, and in a tie to the oldest job. Neither
// present sizes nor recent usage play a part, or else each resize could call for the next.
void divide(Spare& spare, std::vector<Stretcher*> hungry) {
  const auto next_size = [](const Stretcher* each) { return size_of(each->trial) + each->elasticity().step; };
  const auto turn = [&](const Stretcher* each) { return each->load_at(next_size(each)); };
  while (!hungry.empty()) {
    const auto next = std::ranges::min_element(hungry, {}, turn);
    Stretcher& fed = **next;
    if (next_size(&fed) > fed.goal || !spare.extend(fed.applicant, fed.hosts, fed.elasticity().step, fed.trial))
      hungry.erase(next);
  }
}

class Sizing {
 public:
  Sizing(const ClusterState& cluster, const std::set<JobId>& fresh, TimePoint now)
      : cluster_(cluster), now_(now), planner_(cluster, now) {
    planner_.take_in_bookings();
    for (const JobId id : cluster.elastic()) enrol(*cluster.find(id), fresh.contains(id));
    const FairShare fair_share(cluster, now);
    std::map<Payer, int> jobs;
    for (const Stretcher& each : all_) ++jobs[Payer::of(each.job(), cluster.policy())];
    for (Stretcher& each : all_) {
      const Payer payer = Payer::of(each.job(), cluster.policy());
      each.weight = std::max(fair_share.entitlement(payer), 1e-9) / jobs[payer];
    }
  }

  SizePlan run() {
    shrink_those_in_the_way();
    for (Stretcher& each : all_) each.goal = may_grow(each) ? each.most() : std::min(each.most(), last_size(each));
    if (std::ranges::any_of(
            all_, [](const Stretcher& each) { return each.phase != Phase::kStopping && each.goal > each.size; }))
      share_out();
    note_turning_points();
    return std::move(plan_);
  }

 private:
  void enrol(const Job& job, bool is_fresh) {
    Stretcher& each = all_.emplace_back(Stretcher{.size = size_of(job.allocation)});
    each.phase = lends_extras(job, cluster_.inventory) ? Phase::kRunning : Phase::kPinned;
    if (is_fresh) each.phase = Phase::kFresh;
    if (job.elastic->resize || job.state != JobState::kRunning) each.phase = Phase::kStopping;
    each.applicant = {.job = &job,
                      .demand = &each.demand,
                      .partition = cluster_.inventory.find_partition(job.partition),
                      .reservation = cluster_.inventory.find_reservation(job.spec->reservation()),
                      .counters = counters_of(job, job.partition, cluster_.policy())};
    grace_ = std::max(grace_, grace_of(each));
  }

  [[nodiscard]] static Seconds grace_of(const Stretcher& each) {
    return each.applicant.partition != nullptr ? each.applicant.partition->config.policy.grace
                                               : PartitionPolicy().grace;
  }

  [[nodiscard]] static std::uint32_t last_size(const Stretcher& each) {
    return each.phase == Phase::kFresh ? each.job().elastic->last_gpus : each.size;
  }

  // A running job must be sure to start again.
  [[nodiscard]] bool may_grow(const Stretcher& each) const {
    const Job& job = each.job();
    if (each.phase == Phase::kPinned || each.next_growth() > now_ || each.applicant.partition == nullptr) return false;
    const auto is_up = [&](const HostShare& share) {
      const Host* host = cluster_.inventory.find_host(share.host);
      return host != nullptr && host->takes_jobs();
    };
    return each.phase != Phase::kRunning || (!job.warned && std::ranges::all_of(job.allocation, is_up));
  }

  // With none named, all that can change.
  [[nodiscard]] std::vector<Stretcher*> in_phase(std::optional<Phase> phase) {
    std::vector<Stretcher*> found;
    for (Stretcher& each : all_) {
      if (phase ? each.phase == *phase : each.phase != Phase::kPinned) found.push_back(&each);
    }
    return found;
  }

  void resize(Stretcher& each, ResizeCause cause, std::uint32_t gpus) {
    each.phase = Phase::kStopping;
    const TimePoint deadline = std::min(now_ + grace_of(each), each.job().limit_time().value_or(TimePoint::max()));
    plan_.resizes.emplace_back(each.job().id, Resize{.cause = cause, .gpus = gpus, .time = now_, .deadline = deadline});
  }

  // Its core was placed clear of them.
  [[nodiscard]] bool meets_a_reservation(const Stretcher& each, Span span) const {
    span.until = std::min(span.until, each.job().limit_time().value_or(span.until));
    return std::ranges::any_of(each.job().allocation, [&](const HostShare& share) {
      const std::optional<HostIndex> host = cluster_.inventory.index_of(share.host);
      return host && share_on(each.job().elastic->core, share.host) == nullptr &&
             planner_.reservation_in_way(each.applicant, *host, span) != nullptr;
    });
  }

  void shrink_those_in_the_way() {
    const TimePoint soon = planner_.timeline().soon();
    const Span span{.from = soon, .until = soon + grace_ + Milliseconds{1}};
    for (Stretcher& each : all_) {
      if ((each.phase == Phase::kRunning || each.phase == Phase::kPinned) && meets_a_reservation(each, span))
        resize(each, ResizeCause::kOtherWork, 0);
    }
    Spare spare(planner_, span);
    std::vector<Stretcher*> running = in_phase(Phase::kRunning);
    std::ranges::stable_sort(running, {}, [](const Stretcher* each) { return each->load_at(each->size); });
    for (Stretcher* each : running) {
      if (each->size > each->most()) {
        resize(*each, ResizeCause::kByHand, each->most());
      } else if (!spare.take_extras(each->applicant)) {
        resize(*each, ResizeCause::kOtherWork, 0);
      }
    }
  }

  void find_hosts(Stretcher& each, Span span) const {
    const Job& job = each.job();
    Result<Demand> demand = make_demand(job.spec->resources, cluster_.inventory);
    if (!demand || each.applicant.partition == nullptr) return;
    each.demand = *std::move(demand);
    const auto allowed = std::ranges::find_if(each.demand.constraint.alternatives, [&](const HostSet& hosts) {
      return std::ranges::all_of(job.elastic->core, [&](const HostShare& share) {
        const std::optional<HostIndex> host = cluster_.inventory.index_of(share.host);
        return !host || hosts[*host];
      });
    });
    if (allowed == each.demand.constraint.alternatives.end()) return;
    std::ranges::copy_if(each.applicant.partition->hosts, std::back_inserter(each.hosts), [&](HostIndex index) {
      const Host& host = cluster_.inventory.hosts()[index];
      const ReservedHosts* own = each.applicant.reservation;
      // One that it runs on counts, though its agent may be away for a moment.
      return (*allowed)[index] &&
             (host.takes_jobs() || (each.phase == Phase::kRunning && host.jobs.contains(job.id))) &&
             (own == nullptr || own->hosts[index]) && host.config.lasts_until(span.until) &&
             planner_.reservation_in_way(each.applicant, index, span) == nullptr;
    });
  }

  // First what each would have if all began again from their cores, and then how near the idle GPUs bring them.
  void share_out() {
    const TimePoint until = now_ + grace_ + kWorthGrowingFor;
    for (Stretcher& each : all_) {
      find_hosts(each, {.from = now_, .until = until});
      each.trial = each.job().elastic->core;
    }
    Spare with_extras(planner_, {.from = planner_.timeline().soon(), .until = until});
    divide(with_extras, in_phase(std::nullopt));
    for (Stretcher& each : all_) {
      each.goal = size_of(each.trial);
      each.trial = each.job().allocation;
    }

    // The bookings ahead count on every job's extras, so those that stay come off first.
    Spare ahead(planner_, {.from = planner_.timeline().soon(), .until = until});
    for (const Stretcher* each : in_phase(Phase::kRunning))
      ahead.exchange(each->applicant, each->job().elastic->core, each->job().allocation);
    Spare idle(planner_, {.from = now_, .until = now_}, &ahead);
    divide(idle, in_phase(Phase::kFresh));
    for (const Stretcher* each : in_phase(Phase::kFresh))
      plan_.starts.push_back({.job = each->job().id, .allocation = each->trial, .is_short = is_short(each)});
    const std::vector<Stretcher*> running = in_phase(Phase::kRunning);
    for (Stretcher* each : running) {
      if (each->goal > each->size) try_restart(*each, idle);
    }
    resize_towards_goals(running);
  }

  // It is tried out from its core, as a restart would be.
  static void try_restart(Stretcher& each, Spare& idle) {
    const Job& job = each.job();
    each.trial = job.elastic->core;
    idle.exchange(each.applicant, job.allocation, each.trial);
    divide(idle, {&each});
    if (size_of(each.trial) <= each.size)
      idle.exchange(each.applicant, std::exchange(each.trial, job.allocation), job.allocation);
  }

  // One that can have only a part of its due waits for the rest, so that it restarts once.
  void resize_towards_goals(const std::vector<Stretcher*>& running) {
    if (in_phase(Phase::kStopping).empty() && std::ranges::any_of(running, is_short)) {
      for (Stretcher* each : running) {
        if (each->size > each->goal) resize(*each, ResizeCause::kFairShare, each->goal);
      }
    }
    const bool some_are_stopping = !in_phase(Phase::kStopping).empty();
    for (Stretcher* each : running) {
      if (size_of(each->trial) > each->size && !(is_short(each) && (some_are_stopping || awaits_ending_jobs(*each))))
        resize(*each, ResizeCause::kIdleGpus, size_of(each->trial));
    }
  }

  // A job that ends leaves its hosts one by one.
  bool awaits_ending_jobs(const Stretcher& each) {
    constexpr Seconds kPatienceForEnds{5};
    for (const HostIndex host : each.hosts) {
      for (const JobId id : cluster_.inventory.hosts()[host].jobs) {
        const std::optional<TimePoint>& end = cluster_.find(id)->end_time;
        if (!end || *end + kPatienceForEnds <= now_) continue;
        plan_.next = earliest(plan_.next, *end + kPatienceForEnds);
        return true;
      }
    }
    return false;
  }

  void note_turning_points() {
    const auto mind = [&](TimePoint time) {
      if (time > now_ && is_known(time, now_)) plan_.next = earliest(plan_.next, time);
    };
    for (const Stretcher& each : all_) {
      if (each.size < each.most()) mind(each.next_growth());
    }
    for (const JobId id : cluster_.booked()) mind(cluster_.find(id)->booking->time - grace_);
    for (const ReservedHosts& reserved : cluster_.inventory.reservations()) {
      const std::optional<Span> span = reserved.config.next_span(now_);
      if (span) mind(span->from - grace_ > now_ ? span->from - grace_ : span->until);
    }
  }

  const ClusterState& cluster_;
  TimePoint now_;
  Planner planner_;
  std::deque<Stretcher> all_;
  Seconds grace_{};  // The longest of theirs.
  SizePlan plan_;
};

}  // namespace

SizePlan plan_sizes(const ClusterState& cluster, const std::set<JobId>& fresh, TimePoint now) {
  return cluster.elastic().empty() ? SizePlan{} : Sizing(cluster, fresh, now).run();
}

}  // namespace muster
