#pragma once

#include <cstdint>
#include <unordered_map>

#include "wire/event_loop.h"

namespace muster::wire {

// The event loop's Lane::kShared: an epoll set of its own, which the loop watches as one descriptor.
class SharedLane {
 public:
  SharedLane();

  // Readable while any of its descriptors is ready.
  [[nodiscard]] int fd() const { return epoll_.get(); }

  // Calls the handlers of a few, taking those that are ready in turn.
  void serve_some();

  // As Watch has them.
  void add(int fd);
  void remove(int fd);
  void on_readable(int fd, Handler handler);
  void on_writable(int fd, Handler handler);

 private:
  struct Entry {
    Handler reader;
    Handler writer;
    std::uint32_t armed = 0;  // May be more than is wanted: most pauses are over before anything comes.

    [[nodiscard]] std::uint32_t wanted() const;
  };

  void arm(int fd, Entry& entry, std::uint32_t events);
  void call(int fd, Handler Entry::* which);

  Fd epoll_;
  std::unordered_map<int, Entry> entries_;
};

}  // namespace muster::wire
