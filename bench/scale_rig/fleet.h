#pragma once

#include <deque>
#include <queue>
#include <random>

#include "network/listener.h"
#include "timer_agent.h"

namespace muster::rig {

// Where a host that has joined keeps its certificate.
[[nodiscard]] wire::Home home_of_host(const wire::Home& controller, std::uint32_t host);

// Every host's agent. A job runs for a random part of its time limit, on a clock that goes just fast enough for
// a chosen number of jobs to end each second.
class Fleet {
 public:
  Fleet(wire::EventLoop& loop, wire::Home home, wire::Handler on_job_end);

  // They use TLS if they have joined.
  [[nodiscard]] Result<> add_hosts(std::uint32_t count);
  void connect();

  void set_pace(std::uint64_t ends_each_second) { pace_ = ends_each_second; }

  [[nodiscard]] std::uint64_t starts() const { return starts_; }
  [[nodiscard]] const std::deque<TimerAgent>& agents() const { return agents_; }

 private:
  struct Ending {
    Seconds time;  // On the jobs' clock.
    TimerAgent* agent;
    AttemptKey attempt;
    bool operator<(const Ending& other) const { return time > other.time; }
  };

  void start_timer(TimerAgent& agent, const Job& job);
  void tick();

  wire::EventLoop& loop_;
  wire::Home home_;
  TimerAgent::Handlers handlers_;
  std::deque<TimerAgent> agents_;
  std::optional<trust::TlsContext> ports_context_;
  std::optional<network::Listener> port_;  // One for all, which the controller checks for each.
  std::priority_queue<Ending> endings_;
  std::mt19937_64 random_{2};
  wire::Timer ticker_;
  Clock::time_point last_tick_ = Clock::now();
  Seconds jobs_time_{};
  std::uint64_t pace_ = 0;
  std::uint64_t starts_ = 0;
  double ends_due_ = 0;
  double rounds_due_ = 0;
  std::size_t next_round_ = 0;
};

}  // namespace muster::rig
