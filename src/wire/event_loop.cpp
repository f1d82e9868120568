#include "wire/event_loop.h"

#include <sys/signalfd.h>

#include <csignal>
#include <optional>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace muster::wire {
namespace asio = boost::asio;
namespace {

Fd block_into_descriptor(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Fd(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

struct EventLoop::Context {
  asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE};
  std::uint64_t events = 0;  // Of descriptors.

  // The descriptors that a poll finds are handled after what was posted before it, so only a second look can tell.
  void look_for_quiet(std::chrono::steady_clock::time_point deadline, std::optional<std::uint64_t> events_at_last_look,
                      Handler handler) {
    asio::post(io, [this, deadline, events_at_last_look, then = std::move(handler)]() mutable {
      if (events == events_at_last_look || std::chrono::steady_clock::now() >= deadline) {
        then();
      } else {
        look_for_quiet(deadline, events, std::move(then));
      }
    });
  }
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  context_->io.run();
  context_->io.restart();
}

void EventLoop::stop() { context_->io.stop(); }
void EventLoop::post(Handler handler) { asio::post(context_->io, std::move(handler)); }

void EventLoop::post_when_quiet(Milliseconds patience, Handler handler) {
  context_->look_for_quiet(std::chrono::steady_clock::now() + patience, std::nullopt, std::move(handler));
}

struct Watch::State : std::enable_shared_from_this<State> {
  struct Direction {
    asio::posix::descriptor_base::wait_type type;
    Handler handler;
    bool waiting = false;
  };

  State(EventLoop::Context& context, int fd) : descriptor(context.io, fd), events(context.events) {}

  void wait(Direction& direction) {
    if (!direction.handler || std::exchange(direction.waiting, true)) return;
    // An error counts as ready: the handler's own read or write will meet it. Regular files end up here too.
    descriptor.async_wait(direction.type, [self = shared_from_this(), &direction](boost::system::error_code) {
      direction.waiting = false;
      ++self->events;
      if (const Handler handler = direction.handler) handler();  // A copy, since it may replace itself.
      self->wait(direction);
    });
  }

  asio::posix::stream_descriptor descriptor;
  std::uint64_t& events;
  Direction reading{.type = asio::posix::descriptor_base::wait_read};
  Direction writing{.type = asio::posix::descriptor_base::wait_write};
};

Watch::Watch(EventLoop& loop, int fd) : state_(std::make_shared<State>(*loop.context_, fd)) {}

Watch::~Watch() {
  state_->reading.handler = state_->writing.handler = nullptr;
  state_->descriptor.release();
}

void Watch::on_readable(Handler handler) {
  state_->reading.handler = std::move(handler);
  state_->wait(state_->reading);
}

void Watch::on_writable(Handler handler) {
  state_->writing.handler = std::move(handler);
  state_->wait(state_->writing);
}

struct Timer::State {
  asio::steady_timer timer;
  Handler handler;
  std::uint64_t generation = 0;  // Tells a wait that had already fired when it was replaced.
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(asio::steady_timer(loop.context_->io))) {}
Timer::~Timer() { cancel(); }

void Timer::start(Milliseconds delay, Handler handler) {
  state_->handler = std::move(handler);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([state = state_, generation = ++state_->generation](boost::system::error_code) {
    if (generation == state->generation) std::exchange(state->handler, nullptr)();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->handler = nullptr;
  state_->timer.cancel();
}

bool Timer::running() const { return state_->handler != nullptr; }

SignalWatch::SignalWatch(EventLoop& loop, std::initializer_list<int> signals, std::function<void(int)> handler)
    : fd_(block_into_descriptor(signals)), watch_(loop, fd_.get()) {
  watch_.on_readable([fd = fd_.get(), deliver = std::move(handler)] {
    signalfd_siginfo info{};
    if (::read(fd, &info, sizeof info) > 0) deliver(static_cast<int>(info.ssi_signo));
  });
}

}  // namespace muster::wire
