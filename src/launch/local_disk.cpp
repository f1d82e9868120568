#include "launch/local_disk.h"

#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/files.h"

namespace muster::launch {

std::string nearest_existing(std::string path) {
  while (!path_exists(path) && path.size() > 1) path = parent_of(path);
  return path;
}

bool is_on_local_disk(const std::string& existing) {
  // ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs, overlay
  constexpr auto kLocal = std::to_array<std::uint32_t>(
      {0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630});
  struct statfs status{};
  return ::statfs(existing.c_str(), &status) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(status.f_type)) != 0;
}

}  // namespace muster::launch
