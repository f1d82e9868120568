#include "faults/process.h"

namespace muster::faults {

void Process::revive() {
  world_.speaker = name_;
  world_.trace("starts");
  alive_ = true;
}

void Process::kill() {
  if (!std::exchange(alive_, false)) return;
  world_.trace("FAULT: {} is killed", name_);
  ++life_;
  frozen_until_ = {};
  mishap_ = nullptr;
  world_.at(in_handler_until_, on_death);
}

void Process::freeze(Milliseconds span) {
  if (!alive_) return;
  world_.trace("FAULT: {} is frozen for {} ms", name_, span.count());
  frozen_until_ = std::max(frozen_until_, world_.now() + span);
  timer_lag_ = Milliseconds(world_.dice.below(2));
  on_freeze();
}

void Process::after_steps(std::uint32_t steps, wire::Handler mishap) {
  steps_left_ = steps;
  mishap_ = std::move(mishap);
}

bool Process::step() {
  if (!alive_ || !mishap_ || world_.has_handler_standing() || steps_left_-- > 0) return alive_;
  std::exchange(mishap_, nullptr)();
  if (frozen_until_ > world_.now()) {
    in_handler_until_ = frozen_until_;
    world_.run_for(frozen_until_ - world_.now() - Milliseconds{1});
    world_.speaker = name_;
  }
  return alive_;
}

void Process::after(Milliseconds delay, wire::Handler handler) {
  run_at(world_.now() + delay, false, std::move(handler));
}

void Process::set_timer(Milliseconds delay, wire::Handler handler) {
  run_at(world_.now() + (distort_timers ? distort_timers(delay) : delay), true, std::move(handler));
}

void Process::run_at(TimePoint time, bool is_timer, wire::Handler handler) {
  if (!alive_) return;
  world_.at(time, [this, life = life_, is_timer, due = std::move(handler)]() mutable {
    if (life != life_) return;
    if (world_.now() < frozen_until_) {
      run_at(frozen_until_ + (is_timer ? timer_lag_ : Milliseconds{}), is_timer, std::move(due));
      return;
    }
    world_.speaker = name_;
    due();
  });
}

void Process::set_readable(int fd, bool readable) {
  if (!readable) {
    readable_.erase(fd);
  } else if (readable_.insert(fd).second) {
    poll(fd);
  }
}

void Process::watch(int fd, wire::Handler reader) {
  if (!reader) {
    readers_.erase(fd);
  } else if (readers_.insert_or_assign(fd, std::move(reader)).second) {
    poll(fd);
  }
}

void Process::poll(int fd) {
  const auto is_due = [this, fd] { return readable_.contains(fd) && readers_.contains(fd); };
  if (!is_due()) return;
  after({}, [this, fd, is_due] {
    if (!is_due()) return;
    const wire::Handler reader = readers_.at(fd);  // A copy, since it may replace itself.
    reader();
    poll(fd);
  });
}

}  // namespace muster::faults
