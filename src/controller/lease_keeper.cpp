#include "controller/lease_keeper.h"

#include <sys/eventfd.h>

#include <ctime>

namespace muster::controller {
namespace {

constexpr Milliseconds kBetweenLooks{100};
constexpr Milliseconds kBetweenRenewals{250};
constexpr Seconds kLongestBusy{120};  // A loop that takes longer over one thing is hung.

}  // namespace

LeaseKeeper::LeaseKeeper(wire::EventLoop& loop, Settings settings, Milliseconds rest)
    : settings_(std::move(settings)), resting_until_(now() + rest), loop_last_ran_(now()), timer_(loop) {
  take_round();
  if (settings_.simulated_clock) {
    run_on_loop();
    return;
  }
  bell_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  bell_watch_.emplace(loop, bell_.get());
  bell_watch_->on_readable([this] {
    if (eventfd_t rounds = 0; ::eventfd_read(bell_.get(), &rounds) == 0) tell();
  });
  thread_ = std::jthread([this](const std::stop_token& stop) { run_thread(stop); });
}

LeaseKeeper::~LeaseKeeper() {
  thread_ = {};
  if (taken_ != 0) (void)lease_->give_up(taken_);
}

// This clock goes on while the machine is suspended.
Milliseconds LeaseKeeper::now() const {
  if (settings_.simulated_clock) return settings_.simulated_clock();
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::floor<Milliseconds>(Seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec});
}

LeaseKeeper::Finding LeaseKeeper::finding() const {
  const std::scoped_lock lock(guard_);
  Finding found = finding_;
  found.held = held_;
  return found;
}

bool LeaseKeeper::holds(store::Epoch epoch) const { return held_ == epoch && now() < held_until_.load(); }

void LeaseKeeper::resign(Milliseconds rest) {
  resting_until_ = now() + rest;
  held_ = 0;
}

void LeaseKeeper::run_thread(const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, held_ != 0 ? kBetweenRenewals : kBetweenLooks,
                           [&] { return stop.stop_requested(); })) {
    take_round();
    ::eventfd_write(bell_.get(), 1);
  }
}

void LeaseKeeper::run_on_loop() {
  timer_.start(held_ != 0 ? kBetweenRenewals : kBetweenLooks, [this] {
    take_round();
    run_on_loop();
    tell();
  });
}

void LeaseKeeper::tell() {
  loop_last_ran_ = now();
  settings_.on_finding();
}

void LeaseKeeper::take_round() {
  Result<std::optional<store::Tenure>> other = talk_to_database();
  const std::scoped_lock lock(guard_);
  finding_ = other ? Finding{.other = *std::move(other)} : Finding{.problem = std::move(other).error()};
}

Result<std::optional<store::Tenure>> LeaseKeeper::talk_to_database() {
  if (!lease_) {
    MUSTER_ASSIGN(lease_, settings_.open());
  }
  const bool is_hung = now() - loop_last_ran_.load() > kLongestBusy;
  if (is_hung) held_ = 0;
  if (held_ != 0) MUSTER_TRY(renew());
  if (held_ != 0) return std::nullopt;
  if (taken_ != 0) MUSTER_TRY(lease_->give_up(taken_));
  taken_ = 0;

  MUSTER_ASSIGN(std::optional<store::Tenure> other, lease_->tenure());
  const Milliseconds asked = now();
  if (other || is_hung || asked < resting_until_.load()) return other;
  MUSTER_ASSIGN(const std::optional<store::Epoch> epoch, lease_->try_take(settings_.self, kTerm));
  held_until_ = asked + kTerm;
  held_ = taken_ = epoch.value_or(0);
  return std::nullopt;
}

Result<> LeaseKeeper::renew() {
  const Milliseconds asked = now();
  MUSTER_ASSIGN(const bool renewed, lease_->renew(taken_, settings_.self, kTerm));
  if (renewed) {
    held_until_ = asked + kTerm;
  } else {
    held_ = 0;
  }
  return {};
}

}  // namespace muster::controller
