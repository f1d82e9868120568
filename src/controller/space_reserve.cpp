#include "controller/space_reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"

namespace muster::controller {

bool SpaceReserve::try_to_hold() {
  if (held_) return true;
  const Result<Fd> file = open_file(path_, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  struct statvfs disk{};
  if (!file || ::fstatvfs(file->get(), &disk) != 0) return false;
  // A small disk keeps a small reserve. One that reports no size gets none.
  const auto bytes =
      static_cast<off_t>(std::min<std::uint64_t>(8 * limits::kMebibyte, disk.f_blocks * disk.f_frsize / 32));
  held_ = bytes == 0 || (::posix_fallocate(file->get(), 0, 2 * bytes) == 0 && ::ftruncate(file->get(), bytes) == 0);
  if (!held_) release();
  return held_;
}

void SpaceReserve::release() {
  ::unlink(path_.c_str());
  held_ = false;
}

}  // namespace muster::controller
