#include "supervisor/remove_tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"

namespace muster::supervisor {
namespace {

// Each level takes a descriptor, so what lies deeper is moved up to the top and removed in the next pass.
constexpr int kMostDepth = 64;

class Remover {
 public:
  Result<> run(const Fd& parent, const std::string& name, const std::string& path) {
    while (remove_at_once(parent, name, path) == Removal::kHasContents) {
      if (!outcome_ || !std::exchange(progressed_, false)) {
        note_failure(path, ENOTEMPTY);
        break;
      }
      top_ = enter(parent, name, path);
      remove_contents(top_, path, 0);
    }
    return outcome_;
  }

 private:
  enum class Removal : std::uint8_t { kGone, kHasContents, kFailed };

  // The kernel refuses a mount point with EBUSY before it looks inside. That finds bind mounts too, which a
  // comparison of devices would miss.
  Removal remove_at_once(const Fd& parent, const std::string& name, const std::string& path) {
    const auto gone = [&](int flags) { return ::unlinkat(parent.get(), name.c_str(), flags) == 0 || errno == ENOENT; };
    if (gone(0) || (errno == EISDIR && gone(AT_REMOVEDIR))) {
      progressed_ = true;
      return Removal::kGone;
    }
    if (errno == ENOTEMPTY || errno == EEXIST) return Removal::kHasContents;
    note_failure(path, errno);
    return Removal::kFailed;
  }

  Fd enter(const Fd& parent, const std::string& name, const std::string& path) {
    // This does follow a link, but root has no need of it, and anyone else can reach only their own files.
    if (::geteuid() != 0 && ::fchmodat(parent.get(), name.c_str(), 0700, 0) != 0) note_failure(path, errno);
    Fd folder = open_folder_in(parent, name);
    if (!folder) note_failure(path, errno);
    return folder;
  }

  void remove_contents(const Fd& folder, const std::string& path, int depth) {
    for (const std::string& name : names_in(folder)) {
      const std::string inner_path = absolute_path(name, path);
      if (remove_at_once(folder, name, inner_path) != Removal::kHasContents) continue;
      const Fd inner = enter(folder, name, inner_path);
      if (depth < kMostDepth) {
        remove_contents(inner, inner_path, depth + 1);
        (void)remove_at_once(folder, name, inner_path);
      } else if (::renameat(folder.get(), name.c_str(), top_.get(), fmt::format("{:x}", random_bits()).c_str()) == 0) {
        progressed_ = true;
      } else {
        note_failure(inner_path, errno);
      }
    }
  }

  void note_failure(const std::string& path, int number) {
    if (!outcome_) return;
    errno = number;
    outcome_ = number == EBUSY
                   ? fail(Errc::kBusy, "something is mounted on " + in_quotes(path), "unmount and remove it")
                   : fail_errno("cannot remove " + in_quotes(path), "remove it by hand");
  }

  Fd top_;
  bool progressed_ = true;
  Result<> outcome_;  // The first failure.
};

}  // namespace

Fd open_folder_in(const Fd& parent, const std::string& name) {
  return Fd(::openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::vector<std::string> names_in(const Fd& folder) {
  return list_folder(fmt::format("/proc/self/fd/{}", folder.get()));
}

Result<> remove_tree(const Fd& parent, const std::string& name, const std::string& path) {
  return Remover().run(parent, name, path);
}

}  // namespace muster::supervisor
