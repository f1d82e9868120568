#pragma once

#include <atomic>

#include "store/file_hooks.h"

namespace muster::store {

// While it lasts, a checkpoint's pages reach the disk a few at a time. SQLite alone would flush them all at once, and
// other threads' commits and reads would wait behind that for a tenth of a second.
class Trickle {
 public:
  static constexpr int kPagesAtOnce = 64;
  static constexpr int kUrgentPagesAtOnce = 4096;

  // The connection is open, and only this thread uses it. A thread has one Trickle at a time.
  Trickle(sqlite3* connection, const std::atomic<bool>& is_urgent);
  Trickle(const Trickle&) = delete;
  Trickle& operator=(const Trickle&) = delete;
  ~Trickle();

 private:
  int write(const void* page, int size, sqlite3_int64 offset);
  int flush();

  const std::atomic<bool>& is_urgent_;
  FileHooks<Trickle> file_;
  int unflushed_ = 0;
};

}  // namespace muster::store
