#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <string>

struct sqlite3;

namespace muster::store {

// Copies SQLite's log into its file. In a large store each job changes pages far apart, and writing them would hold
// up a commit for tens of milliseconds. There the log grows longer, so that more changes share a write, and another
// thread does most of the copying.
class Checkpointer {
 public:
  // In pages.
  struct Limits {
    int large_store = 32'768;
    int small_log = 1000;  // SQLite's own. No more than this is left for a commit to copy, up to `longest_log`.
    int large_log = 16'384;
    int longest_log = 131'072;
  };

  // The connection must outlast it.
  Checkpointer(sqlite3* connection, std::string path, Limits limits);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  void note_store_size(std::int64_t pages) { is_large_ = pages >= limits_.large_store; }

  // For a commit that has failed: if the disk is full, the next may fit in the room that the log has already.
  void catch_up();

 private:
  void follow_commit(int log_pages);

  sqlite3* connection_;
  std::string path_;
  Limits limits_;
  bool is_large_ = false;
  std::atomic<bool> is_urgent_ = false;  // The copying is behind, or is waited for.
  std::future<int> copying_;             // Gives how many of the log's pages are in the file.
};

}  // namespace muster::store
