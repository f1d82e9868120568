#include "store/trickle.h"

#include <chrono>
#include <thread>

namespace muster::store {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFlush{2};

// SQLite passes a file's methods nothing of ours.
Trickle*& trickle_of_thread() {
  thread_local Trickle* trickle = nullptr;
  return trickle;
}

}  // namespace

Trickle::Trickle(sqlite3* connection, const std::atomic<bool>& is_urgent) : is_urgent_(is_urgent) {
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file_));
  usual_ = file_->pMethods;
  methods_ = *usual_;
  methods_.xWrite = [](sqlite3_file*, const void* page, int size, sqlite3_int64 offset) {
    return trickle_of_thread()->write(page, size, offset);
  };
  file_->pMethods = &methods_;
  trickle_of_thread() = this;
}

Trickle::~Trickle() {
  flush();  // SQLite does so only if it has copied the whole log, which would leave the rest to a commit.
  file_->pMethods = usual_;
  trickle_of_thread() = nullptr;
}

int Trickle::write(const void* page, int size, sqlite3_int64 offset) {
  if (unflushed_ >= (is_urgent_ ? kUrgentPagesAtOnce : kPagesAtOnce)) {
    if (const int status = flush(); status != SQLITE_OK) return status;
    if (!is_urgent_) std::this_thread::sleep_for(kPauseAfterFlush);
  }
  ++unflushed_;
  return usual_->xWrite(file_, page, size, offset);
}

int Trickle::flush() {
  unflushed_ = 0;
  return usual_->xSync(file_, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY);
}

}  // namespace muster::store
