#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "base/fd.h"
#include "base/time.h"

// One thread's event loop. Boost.Asio does the work, behind this header because it is slow to compile.
// A Watch, Timer or SignalWatch may be destroyed at any time, even by its own handler, which is then not called again.
namespace muster::wire {

using Handler = std::function<void()>;

class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Runs handlers until stop() is called.
  void run();
  void stop();

  // Runs the handler after those that are ready now.
  void post(Handler handler);

  // Runs it once no descriptor is ready any more, or at the latest after `patience`. post() waits for one batch.
  void post_when_quiet(Milliseconds patience, Handler handler);

 private:
  friend class Watch;
  friend class Timer;
  struct Context;
  std::unique_ptr<Context> context_;
};

// Descriptors that are ready wait their turns. All of the shared lane take one place in that line, so that thousands
// of busy ones do not hold up the others.
enum class Lane : bool { kOwn, kShared };

// Calls a handler for as long as a descriptor is ready. It makes the descriptor non-blocking, and does not own it:
// destroy the Watch before closing it. One Watch for each descriptor.
class Watch {
 public:
  Watch(EventLoop& loop, int fd, Lane lane = Lane::kOwn);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // An empty handler stops the calls.
  void on_readable(Handler handler);
  void on_writable(Handler handler);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Calls the handler once, in place of any that is waiting.
  void start(Milliseconds delay, Handler handler);
  void cancel();
  [[nodiscard]] bool running() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Blocks the signals and delivers them through the loop. Child processes must unblock them.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, std::initializer_list<int> signals, std::function<void(int)> handler);

 private:
  Fd fd_;
  Watch watch_;
};

}  // namespace muster::wire
