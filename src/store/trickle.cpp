#include "store/trickle.h"

#include <chrono>
#include <thread>

namespace muster::store {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFlush{2};

}  // namespace

Trickle::Trickle(sqlite3* connection, const std::atomic<bool>& is_urgent)
    : is_urgent_(is_urgent), file_(*this, connection, SQLITE_FCNTL_FILE_POINTER) {
  file_.methods.xWrite = [](sqlite3_file*, const void* page, int size, sqlite3_int64 offset) {
    return FileHooks<Trickle>::owner().write(page, size, offset);
  };
}

// SQLite flushes only if it has copied the whole log, which would leave the rest to a commit.
Trickle::~Trickle() { flush(); }

int Trickle::write(const void* page, int size, sqlite3_int64 offset) {
  if (unflushed_ >= (is_urgent_ ? kUrgentPagesAtOnce : kPagesAtOnce)) {
    if (const int status = flush(); status != SQLITE_OK) return status;
    if (!is_urgent_) std::this_thread::sleep_for(kPauseAfterFlush);
  }
  ++unflushed_;
  return file_.write(page, size, offset);
}

int Trickle::flush() {
  unflushed_ = 0;
  return file_.sync();
}

}  // namespace muster::store
