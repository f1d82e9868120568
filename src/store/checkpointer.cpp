#include "store/checkpointer.h"

#include <sqlite3.h>

#include "store/trickle.h"

namespace muster::store {
namespace {

// A failure leaves the log as it is, for the next try.
int copy_log(sqlite3* connection) {
  int copied = 0;
  sqlite3_wal_checkpoint_v2(connection, nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, &copied);
  return copied;
}

int copy_log_of(const std::string& path, const std::atomic<bool>& is_urgent) {
  sqlite3* own = nullptr;
  int copied = 0;
  if (sqlite3_open_v2(path.c_str(), &own, SQLITE_OPEN_READWRITE, nullptr) == SQLITE_OK &&
      sqlite3_exec(own, "PRAGMA synchronous = FULL", nullptr, nullptr, nullptr) == SQLITE_OK) {
    Trickle trickle(own, is_urgent);
    copied = copy_log(own);
  }
  sqlite3_close(own);
  return copied;
}

}  // namespace

Checkpointer::Checkpointer(sqlite3* connection, std::string path, Limits limits)
    : connection_(connection), path_(std::move(path)), limits_(limits) {
  const auto hook = [](void* self, sqlite3*, const char*, int log_pages) {
    static_cast<Checkpointer*>(self)->follow_commit(log_pages);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_, hook, this);
}

Checkpointer::~Checkpointer() {
  is_urgent_ = true;
  sqlite3_wal_hook(connection_, nullptr, nullptr);
}

void Checkpointer::catch_up() {
  is_urgent_ = true;
  if (copying_.valid()) copying_.get();
  copy_log(connection_);
}

// The log starts afresh only if a commit finds all of it copied, so the last of it has to be copied between two.
void Checkpointer::follow_commit(int log_pages) {
  const bool is_overdue = log_pages >= (is_large_ ? limits_.longest_log : limits_.small_log);
  is_urgent_ = is_overdue || log_pages >= 2 * limits_.large_log;
  if (!is_overdue && copying_.valid() && copying_.wait_for(std::chrono::seconds{0}) == std::future_status::timeout)
    return;
  const int copied = copying_.valid() ? copying_.get() : 0;
  if (!is_overdue && log_pages < limits_.large_log) return;
  // A smaller rest is worth waiting for, but large commits never leave one.
  const int small_rest = is_urgent_ ? limits_.small_log : limits_.small_log / 8;
  if (is_overdue || log_pages - copied <= small_rest) {
    copy_log(connection_);
  } else {
    // If there is no thread to be had, get() does the work.
    copying_ = std::async(copy_log_of, path_, std::cref(is_urgent_));
  }
}

}  // namespace muster::store
