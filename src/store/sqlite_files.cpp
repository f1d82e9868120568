#include "store/sqlite_files.h"

#include <sys/statvfs.h>
#include <unistd.h>

namespace muster::store {

void remove_logs_of(const std::string& file) {
  for (const char* suffix : {"-journal", "-wal", "-shm"}) ::unlink((file + suffix).c_str());
}

void remove_with_logs(const std::string& file) {
  ::unlink(file.c_str());
  remove_logs_of(file);
}

std::uint64_t free_bytes_at(const std::string& file) {
  struct statvfs disk{};
  return ::statvfs(file.c_str(), &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
}

}  // namespace muster::store
