#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "store/lease.h"
#include "wire/event_loop.h"

namespace muster::controller {

// Competes for the lease, and renews it once it is won. That goes on in a thread of its own, so that a leader keeps the
// lease through a long load, while one that is frozen loses it.
class LeaseKeeper {
 public:
  static constexpr Milliseconds kTerm{3000};

  struct Settings {
    std::function<Result<std::unique_ptr<store::Lease>>()> open;
    store::LeaseHolder self;
    std::function<Milliseconds()> simulated_clock;  // With one there is no thread.
    wire::Handler on_finding;                       // From the loop, after each round.
  };

  struct Finding {
    store::Epoch held{};
    std::optional<store::Tenure> other;
    std::optional<Error> problem;
  };

  // It leaves the lease to others for `rest`. The first round is over when this returns.
  LeaseKeeper(wire::EventLoop& loop, Settings settings, Milliseconds rest);
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper();  // Gives the lease up.

  [[nodiscard]] Finding finding() const;

  // By this machine's clock, which runs out before the database's does.
  [[nodiscard]] bool holds(store::Epoch epoch) const;

  void resign(Milliseconds rest);

  // From the loop, before work that has a limit of its own: it does not count as hung for this much longer.
  void expect_work(Milliseconds length) { loop_last_ran_ = now() + length; }

 private:
  [[nodiscard]] Milliseconds now() const;
  void run_thread(const std::stop_token& stop);
  void run_on_loop();
  void take_round();
  [[nodiscard]] Result<std::optional<store::Tenure>> talk_to_database();
  [[nodiscard]] Result<> renew();
  void tell();

  Settings settings_;
  std::atomic<store::Epoch> held_ = 0;
  std::atomic<Milliseconds> held_until_;
  std::atomic<Milliseconds> resting_until_;
  std::atomic<Milliseconds> loop_last_ran_;

  // These two belong to whoever takes the rounds.
  std::unique_ptr<store::Lease> lease_;
  store::Epoch taken_ = 0;  // And not yet given up in the database.

  mutable std::mutex guard_;
  Finding finding_;
  Fd bell_;
  std::optional<wire::Watch> bell_watch_;
  wire::Timer timer_;
  std::jthread thread_;
};

}  // namespace muster::controller
