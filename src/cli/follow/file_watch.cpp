#include "cli/follow/file_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "launch/local_disk.h"

namespace muster::cli {

FileWatch::FileWatch() : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

// NOLINTBEGIN(readability-make-member-function-const): they change what the kernel holds.
void FileWatch::forget_events() {
  std::array<char, 65'536> events{};
  if (events_) (void)!::read(fd(), events.data(), events.size());
}

bool FileWatch::cover(const std::string& path) {
  constexpr std::uint32_t kOfItself = IN_DELETE_SELF | IN_MOVE_SELF;
  std::string watched;
  // Again if something nearer has appeared in the meantime.
  for (std::string nearest; (nearest = launch::nearest_existing(path)) != watched; watched = nearest) {
    const std::uint32_t events = nearest == path ? IN_MODIFY | IN_ATTRIB : IN_CREATE | IN_MOVED_TO;
    if (!events_ || ::inotify_add_watch(fd(), nearest.c_str(), events | kOfItself) < 0) return false;
  }
  struct stat link{};
  const bool leads_elsewhere = watched != path && ::lstat(path.c_str(), &link) == 0;
  return !leads_elsewhere && launch::is_on_local_disk(watched);
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace muster::cli
