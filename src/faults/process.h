#pragma once

#include <set>

#include "faults/world.h"

namespace muster::faults {

// A program that can be killed or frozen at any step, and started again. Every EventLoop in the simulation is one.
class Process : public wire::EventLoop {
 public:
  Process(World& world, std::string name, std::string machine)
      : world_(world), name_(std::move(name)), machine_(std::move(machine)) {}

  wire::Handler on_death;  // Destroys what the process had, once none of its code is running.
  wire::Handler on_freeze;
  std::function<Milliseconds(Milliseconds)> distort_timers;  // Optional.

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& machine() const { return machine_; }
  [[nodiscard]] bool alive() const { return alive_; }
  [[nodiscard]] TimePoint awake_at() const { return std::max(world_.now(), frozen_until_); }

  void revive();
  void kill();
  void freeze(Milliseconds span);
  void stall(Milliseconds span) { frozen_until_ = awake_at() + span; }  // As any write to a disk does.

  // Has that happen just before one of its next steps.
  void after_steps(std::uint32_t steps, wire::Handler mishap);

  // Call before whatever the outside could notice, and do that only if this is true. A handler in which the process
  // is killed runs on to its end, but to no effect. If it is frozen, the world goes on before this returns.
  [[nodiscard]] bool step();

  // Dropped if the process dies first, and put off while it is frozen.
  void after(Milliseconds delay, wire::Handler handler);
  void set_timer(Milliseconds delay, wire::Handler handler);

  // The kernel knows none of these, so closing one does nothing.
  [[nodiscard]] Fd new_descriptor() { return Fd(++last_descriptor_); }
  void set_readable(int fd, bool readable);
  void watch(int fd, wire::Handler reader);

 private:
  void run_at(TimePoint time, bool is_timer, wire::Handler handler);
  void poll(int fd);

  World& world_;
  std::string name_;
  std::string machine_;
  bool alive_ = true;
  std::uint64_t life_ = 0;
  TimePoint frozen_until_;
  TimePoint in_handler_until_;
  Milliseconds timer_lag_{};  // On waking, it may see its timers or its sockets first.
  std::uint32_t steps_left_ = 0;
  wire::Handler mishap_;
  int last_descriptor_ = 1 << 30;
  std::set<int> readable_;
  std::map<int, wire::Handler> readers_;
};

}  // namespace muster::faults
