// wire/event_loop.h in simulated time. The linker finds these first, and so leaves the real ones out.
#include <cstdlib>

#include "faults/process.h"

namespace muster::wire {
namespace {

faults::Process& process_of(EventLoop& loop) { return static_cast<faults::Process&>(loop); }

}  // namespace

struct EventLoop::Context {};

EventLoop::EventLoop() = default;
EventLoop::~EventLoop() = default;

// The world runs every loop. Only a pilot makes one of its own, and a run has no pilots.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it stands in for a member.
void EventLoop::run() { std::abort(); }

void EventLoop::stop() { process_of(*this).kill(); }
void EventLoop::post(Handler handler) { process_of(*this).after({}, std::move(handler)); }

void EventLoop::post_when_quiet(Milliseconds /*patience*/, Handler handler) {
  post([this, then = std::move(handler)]() mutable { post(std::move(then)); });
}

struct Timer::State {
  faults::Process& process;
  Handler handler;
  std::uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(State{.process = process_of(loop)})) {}
Timer::~Timer() { cancel(); }

void Timer::start(Milliseconds delay, Handler handler) {
  state_->handler = std::move(handler);
  state_->process.set_timer(delay, [state = state_, generation = ++state_->generation] {
    if (generation == state->generation) std::exchange(state->handler, nullptr)();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->handler = nullptr;
}

bool Timer::running() const { return state_->handler != nullptr; }

struct Watch::State {
  State(EventLoop& loop, int watched) : process(process_of(loop)), fd(watched), writer(loop) {}

  faults::Process& process;
  int fd;
  Timer writer;
};

Watch::Watch(EventLoop& loop, int fd, Lane /*lane*/) : state_(std::make_shared<State>(loop, fd)) {}
Watch::~Watch() { on_readable(nullptr); }

void Watch::on_readable(Handler handler) { state_->process.watch(state_->fd, std::move(handler)); }

// A simulated connection takes all that is written to it, so one call is enough.
void Watch::on_writable(Handler handler) {
  handler ? state_->writer.start({}, std::move(handler)) : state_->writer.cancel();
}

}  // namespace muster::wire
