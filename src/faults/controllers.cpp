#include "faults/controllers.h"

#include <algorithm>

namespace muster::faults {

Controllers::Controllers(World& world, Referee& referee, Network& network, Database& database, Config config,
                         std::string folder)
    : world_(world), network_(network), database_(database), config_(std::move(config)), folder_(std::move(folder)) {
  if (world_.has(Bug::kNoWaitForHost)) config_.settings.host_lost_wait = {};
  seats_.emplace_back(world_, "c1");
  if (!config_.postgresql.empty()) seats_.emplace_back(world_, "c2");
  for (Seat& seat : seats_) {
    seat.process.on_death = [this, &seat] {
      world_.count(Event::kControllerCrash);
      seat.daemon.reset();
      world_.after(world_.dice.up_to(Seconds{40}), [this, &seat] { start(seat); });
    };
    seat.process.on_freeze = [this, &seat, &referee] {
      world_.count(Event::kControllerFreeze);
      if (world_.has(Bug::kLeaseClockStops)) seat.lost_time += seat.process.awake_at() - world_.now();
      referee.controller_frozen(seat.process.awake_at());
    };
    if (world_.has(Bug::kSilenceUnnoticed))
      seat.process.distort_timers = [](Milliseconds delay) { return delay == kHeartbeatInterval ? 20 * delay : delay; };
    world_.after({}, [this, &seat] { start(seat); });
  }
}

Controllers::Seat& Controllers::last_leader() { return *std::ranges::max_element(seats_, {}, &Seat::epoch); }

Controllers::Seat& Controllers::any_seat() { return world_.dice.one_in(2) ? last_leader() : world_.dice.pick(seats_); }

void Controllers::shut_down() {
  for (Seat& seat : seats_) seat.daemon.reset();
}

void Controllers::start(Seat& seat) {
  seat.process.revive();
  const wire::Home home{folder_ + "/" + seat.process.name()};
  auto started = controller::Controller::start(
      seat.process, home, config_, [](const Config&) { return Result<>(); }, provisions_for(seat));
  if (started) {
    seat.daemon = *std::move(started);
  } else if (seat.process.alive()) {
    world_.breach(Promise::kResumes, "a controller does not start: " + describe(started.error()));
  }
}

controller::Provisions Controllers::provisions_for(Seat& seat) {
  const auto open_store = [this, &seat](const Config&, const std::string&, store::Epoch epoch) {
    if (const Seat& before = last_leader(); &before != &seat) on_failover(before);
    seat.epoch = epoch;
    return database_.open_store(seat.process, epoch);
  };
  const auto open_lease = [this, &seat](const Config&, const std::string&) -> Result<std::unique_ptr<store::Lease>> {
    return database_.open_lease(seat.process);
  };
  return {.open_store = open_store, .open_lease = open_lease, .simulated_clock = [this, &seat] {
            return world_.now().time_since_epoch() - seat.lost_time;
          }};
}

Result<wire::FrameStream> Controllers::call(Seat& seat, Uid uid, Party caller, Party called) {
  if (!caller.process.alive() || !seat.process.alive() || !seat.daemon ||
      network_.is_severed(caller.process.machine(), seat.process.machine())) {
    return fail(Errc::kUnreachable, seat.process.name() + " does not answer");
  }
  auto [near, far] = network_.connect(std::move(caller), std::move(called));
  const Uid believed = world_.has(Bug::kEveryoneIsRoot) ? 0 : uid;
  // A relay passes a request on only once a leader has accepted its call, so none waits for a later term.
  seat.process.after(
      {}, [&seat, believed, term = seat.epoch, stream = std::make_shared<wire::FrameStream>(std::move(far))] {
        if (seat.epoch == term) seat.daemon->adopt({.uid = believed, .gid = believed}, std::move(*stream));
      });
  return std::move(near);
}

}  // namespace muster::faults
