#pragma once

#include <string>
#include <string_view>

#include "store/file_hooks.h"

namespace muster::store {

// SQLite makes two system calls for each page of a commit, and then flushes them all at once. With thousands of pages
// the calls are slow, and other files' flushes wait behind that one. While this lasts, the pages go to the log in large
// pieces, which are flushed as they add up.
class LogBuffer {
 public:
  static constexpr std::size_t kPieceBytes = (128 << 10) - 1;  // SQLite writes no more at once.
  static constexpr std::size_t kBytesBetweenFlushes = 2 << 20;

  // Whether the last thing that a commit does to the log is to flush it, which writes out the rest.
  [[nodiscard]] static bool suits(sqlite3* connection);

  // For one COMMIT. What is left after that belongs to one that has failed.
  explicit LogBuffer(sqlite3* connection);

 private:
  int write(std::string_view bytes, sqlite3_int64 offset);
  int write_out();

  FileHooks<LogBuffer> file_;
  std::string piece_;
  sqlite3_int64 piece_offset_ = 0;
  std::size_t unflushed_ = 0;
};

}  // namespace muster::store
