#pragma once

#include <map>

#include <fmt/format.h>

#include "faults/dice.h"
#include "faults/simulation.h"
#include "model/job.h"
#include "wire/event_loop.h"

namespace muster::faults {

// What all parts of a run share: its time, its dice and its outcome so far.
class World {
 public:
  static constexpr TimePoint kBeginning{Seconds{1'800'000'000}};

  explicit World(const Scenario& scenario);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] static const World* running();  // Null between runs.

  Dice dice;
  bool stormy = true;        // Faults happen only while this is set.
  std::string_view speaker;  // Whose code is running, for the trace.

  [[nodiscard]] TimePoint now() const { return now_; }
  [[nodiscard]] bool has(Bug bug) const { return scenario_.bug == bug; }
  [[nodiscard]] bool strikes_one_in(std::size_t count) { return stormy && dice.one_in(count); }

  // Handlers that are due at the same time run in the order in which they were given.
  void at(TimePoint time, wire::Handler handler);
  void after(Milliseconds delay, wire::Handler handler) { at(now_ + delay, std::move(handler)); }

  // Stops early at a breach. A handler may call it too, and so stand still while the world goes on.
  void run_for(Milliseconds span);
  [[nodiscard]] bool has_handler_standing() const { return depth_ > 1; }
  void drop_handlers();

  void count(Event event) { ++outcome_.counts.at(std::to_underlying(event)); }
  void digest(std::string_view message);
  void breach(Promise promise, std::string detail);
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (scenario_.trace) write_trace(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void write_trace(std::string_view text) const;

  const Scenario& scenario_;
  TimePoint now_ = kBeginning;
  std::multimap<TimePoint, wire::Handler> due_;
  int depth_ = 0;
  Outcome outcome_;
};

// "12.0"
[[nodiscard]] std::string label(AttemptKey key);

}  // namespace muster::faults
