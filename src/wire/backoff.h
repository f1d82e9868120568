#pragma once

#include <algorithm>

#include "wire/event_loop.h"

namespace muster::wire {

// A timer for retries, which waits twice as long each time.
class Backoff {
 public:
  Backoff(EventLoop& loop, Milliseconds first, Milliseconds longest)
      : timer_(loop), first_(first), longest_(longest), next_(first) {}

  // Does nothing while an earlier retry waits.
  void retry(Handler handler) {
    if (!timer_.running()) timer_.start(std::exchange(next_, std::min(2 * next_, longest_)), std::move(handler));
  }

  void reset() {
    timer_.cancel();
    next_ = first_;
  }

 private:
  Timer timer_;
  Milliseconds first_;
  Milliseconds longest_;
  Milliseconds next_;
};

}  // namespace muster::wire
