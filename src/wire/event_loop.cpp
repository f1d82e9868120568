#include "wire/event_loop.h"

#include <sys/signalfd.h>

#include <csignal>
#include <optional>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "wire/shared_lane.h"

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
  std::uint64_t events = 0;        // Of descriptors.
  std::optional<SharedLane> lane;  // Few loops need one.
  std::optional<Watch> lane_watch;

  SharedLane& lane_of(EventLoop& loop) {
    if (!lane) lane_watch.emplace(loop, lane.emplace().fd()).on_readable([this] { lane->serve_some(); });
    return *lane;
  }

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

  State(EventLoop::Context& context, int watched) : descriptor(context.io), events(context.events), fd(watched) {}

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
  int fd;
  SharedLane* lane = nullptr;  // If it is in that, which then has the handlers.
  Direction reading{.type = asio::posix::descriptor_base::wait_read};
  Direction writing{.type = asio::posix::descriptor_base::wait_write};
};

Watch::Watch(EventLoop& loop, int fd, Lane lane) : state_(std::make_shared<State>(*loop.context_, fd)) {
  if (lane == Lane::kOwn) {
    state_->descriptor.assign(fd);
    return;
  }
  state_->lane = &loop.context_->lane_of(loop);
  state_->lane->add(fd);
}

Watch::~Watch() {
  state_->reading.handler = state_->writing.handler = nullptr;
  if (state_->lane != nullptr) {
    state_->lane->remove(state_->fd);
  } else {
    state_->descriptor.release();
  }
}

void Watch::on_readable(Handler handler) {
  if (state_->lane != nullptr) {
    state_->lane->on_readable(state_->fd, std::move(handler));
    return;
  }
  state_->reading.handler = std::move(handler);
  state_->wait(state_->reading);
}

void Watch::on_writable(Handler handler) {
  if (state_->lane != nullptr) {
    state_->lane->on_writable(state_->fd, std::move(handler));
    return;
  }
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
