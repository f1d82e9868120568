#include "store/log_room.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/limits.h"
#include "store/checkpointer.h"
#include "store/sqlite_files.h"

namespace muster::store {

// SQLite reads a log up to the first frame with a wrong checksum, and keeps its locks in other files. The zeros have to
// be written, since filling an allocated hole changes the file's map just the same.
void make_room_in_log(const std::string& path) {
  constexpr off_t kFrameBytes = 4096 + 24;
  constexpr off_t kRoom = kFrameBytes * Checkpointer::Limits{}.small_log;
  constexpr std::uint64_t kAmpleSpace = 1024 * limits::kMebibyte;
  const Result<Fd> log = open_file(path + "-wal", O_WRONLY | O_APPEND);
  struct stat file{};
  if (!log || ::fstat(log->get(), &file) != 0) return;
  if (file.st_size >= kRoom || free_bytes_at(path) < kAmpleSpace) return;
  // A page at a time, or Linux would cache them in large pieces, which it also writes back whole.
  const std::string zeros(4096, '\0');
  for (off_t size = file.st_size; size < kRoom && write_all(log->get(), zeros);) size += std::ssize(zeros);
  ::fdatasync(log->get());
}

}  // namespace muster::store
