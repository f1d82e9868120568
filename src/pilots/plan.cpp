#include "pilots/plan.h"

#include <algorithm>

#include "scheduler/placement.h"
#include "scheduler/planner.h"
#include "scheduler/task_tally.h"

namespace muster::pilots {
namespace {

using Phase = Berth::Phase;

// A berth, as the plan fills it.
struct Seat {
  const Berth* berth{};
  HostIndex index{};
  const Host* host{};
  Room room;        // On the pilot that is there.
  Room fresh_room;  // On a new one.
  bool kept{};      // It has jobs, or some are planned for it, and so it counts among the most that there may be.
  bool renewed{};   // Those are planned for a new pilot.

  [[nodiscard]] bool has_pilot() const { return berth->phase == Phase::kQueued || berth->phase == Phase::kRunning; }
};

// How a job could use a seat, the cheapest first.
enum class Use : std::uint8_t { kRunning, kQueued, kNew, kOnceVacant, kInPlaceOfIdle };

struct Choice {
  Seat* seat{};
  Use use{};

  [[nodiscard]] Room& room() const { return use >= Use::kNew ? seat->fresh_room : seat->room; }
  [[nodiscard]] Offer offer() const {
    return {
        .index = seat->index, .host = use >= Use::kNew ? &seat->berth->fresh : &seat->host->config, .room = &room()};
  }
};

struct WaitingLine {
  bool without_gpus{};
  Arrival first;
  const Demand* demand{};
  const Line* line{};
};

bool needs_gpus(const Job& job) { return job.requested.gpus > 0; }

class PilotPlanner {
 public:
  PilotPlanner(const ClusterState& cluster, const Partition& partition, std::span<const Berth> berths, TimePoint now)
      : cluster_(cluster), partition_(partition), planner_(cluster, now) {
    for (const Berth& berth : berths) {
      const HostIndex index = cluster.inventory.index_of(berth.fresh.name).value();
      const Host& host = cluster.inventory.hosts()[index];
      seats_.push_back({.berth = &berth,
                        .index = index,
                        .host = &host,
                        .room = host.free,
                        .fresh_room = Room::all_of(berth.fresh),
                        .kept = !host.jobs.empty()});
    }
  }

  PilotPlan run() {
    if (partition_.starts_jobs()) {
      for (const WaitingLine& waiting : waiting_lines()) seat_line(waiting);
    }
    PilotPlan plan;
    choose_releases(plan);
    choose_asks(plan);
    return plan;
  }

 private:
  [[nodiscard]] std::vector<WaitingLine> waiting_lines() const {
    std::vector<WaitingLine> lines;
    for (const auto& [resources, queue] : cluster_.queues()) {
      if (!queue.demand || std::ranges::count(resources.partitions, partition_.config.name) == 0) continue;
      for (const auto& [terms, line] : queue.lines)
        lines.push_back({!needs_gpus(*cluster_.find(line.begin()->job)), *line.begin(), &*queue.demand, &line});
    }
    std::ranges::sort(lines, {}, [](const WaitingLine& each) { return std::pair(each.without_gpus, each.first); });
    return lines;
  }

  // When one job of a line finds no seat, none behind it would.
  void seat_line(const WaitingLine& waiting) {
    std::vector<Choice> choices;
    for (const Arrival& arrival : *waiting.line) {
      const Job& job = *cluster_.find(arrival.job);
      std::optional<Applicant> applicant = planner_.applicant(job, *waiting.demand, partition_);
      if (!applicant) return;
      applicant->time_limit = std::min(applicant->time_limit, job.spec->time_min.value_or(kUnlimited));
      std::uint32_t& seated = seated_[job.submission()];
      for (std::uint32_t left = std::min(job.task_count(), tasks_allowed(cluster_, job, seated)); left > 0; --left) {
        if (planner_.full_counter(*applicant) != nullptr) return;
        // The seats of the job before mostly have room for another.
        if (!seat_job(*applicant, choices)) {
          choices = choices_for(*applicant);
          if (!seat_job(*applicant, choices)) return;
        }
        ++seated;
      }
    }
  }

  // Offers one seat after another, the cheapest first, until the job fits. Then `choices` are those that it has taken.
  bool seat_job(const Applicant& applicant, std::vector<Choice>& choices) {
    std::vector<Offer> offers;
    std::size_t kept = count_kept();
    for (const Choice& choice : choices) {
      if (!choice.seat->kept && ++kept > partition_.config.most_pilots) continue;
      offers.insert(std::ranges::upper_bound(offers, choice.seat->index, {}, &Offer::index), choice.offer());
      const std::optional<Allocation> allocation = place(*applicant.demand, offers);
      if (!allocation) continue;
      const auto share_of = [&](const Choice& each) { return share_on(*allocation, each.seat->berth->fresh.name); };
      std::erase_if(choices, [&](const Choice& each) { return share_of(each) == nullptr; });
      for (const Choice& taken : choices) take(taken, *share_of(taken));
      if (!applicant.counters.empty()) planner_.start(applicant, *allocation);
      return true;
    }
    return false;
  }

  static void take(const Choice& choice, const HostShare& share) {
    Seat& seat = *choice.seat;
    choice.room().take(share);
    seat.kept = true;
    seat.renewed = choice.use >= Use::kNew;
  }

  [[nodiscard]] std::vector<Choice> choices_for(const Applicant& applicant) {
    std::vector<Choice> choices;
    for (Seat& seat : seats_) {
      if (!is_allowed(applicant, seat)) continue;
      if (const auto choice = choice_of(applicant, seat)) choices.push_back(*choice);
    }
    std::ranges::stable_sort(choices, {}, [&](const Choice& choice) {
      const bool is_required = std::ranges::binary_search(applicant.demand->required, choice.seat->index);
      return std::tuple(!is_required, !choice.seat->kept, choice.use);
    });
    return choices;
  }

  [[nodiscard]] bool is_allowed(const Applicant& applicant, const Seat& seat) const {
    const auto has_it = [&](const HostSet& hosts) -> bool { return hosts[seat.index]; };
    const Span span = planner_.span_from(applicant, planner_.now());
    return std::ranges::any_of(applicant.demand->constraint.alternatives, has_it) &&
           (applicant.reservation == nullptr || has_it(applicant.reservation->hosts)) &&
           planner_.reservation_in_way(applicant, seat.index, span) == nullptr;
  }

  [[nodiscard]] std::optional<Choice> choice_of(const Applicant& applicant, Seat& seat) const {
    const auto if_it_holds = [&](Use use) {
      const Choice choice{.seat = &seat, .use = use};
      const bool holds = choice.room().cpus > Milli{} && capacity(*applicant.demand, choice.offer());
      return holds ? std::optional(choice) : std::nullopt;
    };
    if (!seat.renewed && may_use_running(applicant, seat)) {
      if (const auto choice = if_it_holds(Use::kRunning)) return choice;
    }
    if (seat.berth->has_gpus() != needs_gpus(*applicant.job) || applicant.time_limit > partition_.config.max_time)
      return std::nullopt;
    if (seat.berth->phase == Phase::kQueued) return if_it_holds(Use::kQueued);
    if (!seat.berth->may_ask || (seat.kept && !seat.renewed)) return std::nullopt;
    if (seat.berth->phase == Phase::kRunning) return if_it_holds(Use::kInPlaceOfIdle);
    if (seat.host->status.service != Service::kUp) return std::nullopt;
    return if_it_holds(seat.berth->phase == Phase::kVacant ? Use::kNew : Use::kOnceVacant);
  }

  [[nodiscard]] bool may_use_running(const Applicant& applicant, const Seat& seat) const {
    const Berth& berth = *seat.berth;
    return berth.phase == Phase::kRunning && seat.host->status.service == Service::kUp &&
           planner_.span_from(applicant, planner_.now()).until <= berth.until;
  }

  [[nodiscard]] std::size_t count_kept() const { return std::ranges::count_if(seats_, &Seat::kept); }

  void choose_releases(PilotPlan& plan) const {
    std::vector<const Seat*> spare;
    for (const Seat& seat : seats_) {
      if (!seat.has_pilot()) continue;
      const std::string& name = seat.berth->fresh.name;
      if (seat.renewed || (!seat.kept && seat.berth->phase == Phase::kRunning && has_renewed_like(seat))) {
        plan.outgrown.insert(name);
        plan.release.insert(name);
      } else if (seat.kept) {
        plan.needed.insert(name);
      } else if (seat.berth->overstayed) {
        plan.release.insert(name);
      } else {
        spare.push_back(&seat);
      }
    }
    // Spare ones stay while they are in nobody's way, those that will last longest first.
    std::ranges::stable_sort(spare, std::greater(), [](const Seat* seat) { return seat->berth->until; });
    for (std::size_t count = count_kept(); const Seat* seat : spare) {
      if (++count > partition_.config.most_pilots) plan.release.insert(seat->berth->fresh.name);
    }
  }

  [[nodiscard]] bool has_renewed_like(const Seat& seat) const {
    return std::ranges::any_of(
        seats_, [&](const Seat& other) { return other.renewed && other.berth->has_gpus() == seat.berth->has_gpus(); });
  }

  // Those that are released count until the site has cancelled them.
  void choose_asks(PilotPlan& plan) const {
    const auto is_taken = [](const Seat& seat) { return seat.berth->phase != Phase::kVacant; };
    std::size_t count = std::ranges::count_if(seats_, is_taken);
    for (const bool with_gpus : {true, false}) {
      for (const Seat& seat : seats_) {
        if (seat.renewed && !is_taken(seat) && seat.berth->has_gpus() == with_gpus &&
            ++count <= partition_.config.most_pilots)
          plan.ask.insert(seat.berth->fresh.name);
      }
    }
  }

  const ClusterState& cluster_;
  const Partition& partition_;
  Planner planner_;  // It counts what is planned under the policy's limits.
  std::vector<Seat> seats_;
  std::map<JobId, std::uint32_t> seated_;  // Tasks, by submission.
};

}  // namespace

PilotPlan plan_pilots(const ClusterState& cluster, const Partition& partition, std::span<const Berth> berths,
                      TimePoint now) {
  return PilotPlanner(cluster, partition, berths, now).run();
}

}  // namespace muster::pilots
