#include "faults/storm.h"

namespace muster::faults {

Storm::Storm(World& world, const Config& config, Network& network, Database& database, Controllers& controllers,
             std::deque<ComputeHost>& hosts)
    : world_(world),
      host_lost_wait_(config.settings.host_lost_wait),
      network_(network),
      database_(database),
      controllers_(controllers),
      hosts_(hosts),
      longest_lull_(world.dice.between(Seconds{4}, Seconds{40})) {
  const std::vector<wire::Handler> all{
      [this] { strike(controllers_.last_leader().process); },
      [this] { strike(world_.dice.pick(controllers_.seats()).process); },
      [this] { strike(world_.dice.pick(hosts_).agent()); },
      [this] { world_.dice.pick(hosts_).machine().kill_a_supervisor(); },
      [this] { reboot(world_.dice.pick(hosts_)); },
      [this] { cut_off(world_.dice.pick(hosts_), false); },
      [this] { cut_off(world_.dice.pick(hosts_), true); },
      [this] { cut_off_leader(); },
      [this] { split_brain(); },
      [this] { network_.cut_a_connection(); },
      [this] { database_.go_away(world_.dice.up_to(Seconds{40})); },
      [this] { database_.end_lease(); },
  };
  // Each run has a mix of its own, since one kind of fault often hides what another would show.
  while (blows_.empty()) {
    for (const wire::Handler& blow : all) blows_.insert(blows_.end(), world_.dice.below(3), blow);
  }
  world_.after(longest_lull_ / 2, [this] { strike(); });

  // A real agent hears of the new leader, if it can, and leaves the old one.
  controllers_.on_failover = [this](const Controllers::Seat& deposed) {
    for (ComputeHost& host : hosts_) {
      if (!world_.strikes_one_in(3)) network_.cut_between(host.machine().name(), deposed.process.machine());
    }
  };
}

void Storm::strike() {
  if (!world_.stormy) return;
  world_.dice.pick(blows_)();
  world_.after(world_.dice.between({}, longest_lull_), [this] { strike(); });
}

// Between two handlers, or in the middle of one.
void Storm::strike(Process& process) {
  const auto mishap = [this, &process] {
    if (world_.stormy) world_.dice.one_in(2) ? process.kill() : process.freeze(random_span());
  };
  world_.dice.one_in(3) ? mishap() : process.after_steps(world_.dice.below(10), mishap);
}

void Storm::reboot(ComputeHost& host) {
  const Milliseconds silence = random_span();
  for (const Controllers::Seat& seat : controllers_.seats())
    network_.sever(host.machine().name(), seat.process.machine(), silence);
  host.agent().kill();
  host.machine().reboot();
}

void Storm::cut_off(ComputeHost& host, bool for_long) {
  const Milliseconds span =
      for_long ? world_.dice.between(host_lost_wait_, 3 * host_lost_wait_) : world_.dice.between({}, host_lost_wait_);
  world_.count(for_long ? Event::kLongPartition : Event::kShortPartition);
  for (const Controllers::Seat& seat : controllers_.seats()) {
    if (&seat == &controllers_.last_leader() || !world_.dice.one_in(3))
      network_.sever(host.machine().name(), seat.process.machine(), span);
  }
}

// From the database, from its users, from the hosts, or from several of them.
void Storm::cut_off_leader() {
  const std::string& leader = controllers_.last_leader().process.machine();
  const Milliseconds span = random_span();
  if (controllers_.seats().size() > 1 && world_.dice.one_in(2)) network_.sever(leader, Database::kMachine, span);
  if (world_.dice.one_in(2)) network_.sever(leader, kLoginMachine, span);
  if (world_.dice.one_in(2)) return;
  for (ComputeHost& host : hosts_) network_.sever(leader, host.machine().name(), span);
}

// The leader goes on by its own clock for the rest of its term, beside the next. Agents that restart meet both.
void Storm::split_brain() {
  if (controllers_.seats().size() == 1) return;
  // With no users it has less to commit, and so goes on for longer.
  for (const char* other : {Database::kMachine, kLoginMachine})
    network_.sever(controllers_.last_leader().process.machine(), other, Seconds{4});
  database_.end_lease();
  for (ComputeHost& host : hosts_) {
    for (std::uint32_t restarts = world_.dice.below(4); restarts > 0; --restarts) {
      world_.after(world_.dice.between({}, Seconds{2}), [this, &host] {
        if (world_.stormy) host.restart_agent();
      });
    }
  }
}

Milliseconds Storm::random_span() {
  const Milliseconds longest = world_.dice.one_in(2) ? host_lost_wait_ / 3 : 3 * host_lost_wait_;
  return world_.dice.between(Milliseconds{100}, longest);
}

}  // namespace muster::faults
