#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/fields.h"

namespace muster::modules::listing {

// Tells one state of a file or folder from another. All zeros if there is none.
struct Stamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified = 0;  // In nanoseconds, like the next.
  std::int64_t changed = 0;   // Set by the kernel at every write, so `touch` and `cp -p` cannot hide one.
  bool operator==(const Stamp&) const = default;
  MUSTER_FIELDS(inode, size, modified, changed)
};

[[nodiscard]] Stamp stamp_of(const std::string& path);

// Many at once, with paths relative to `folder`. Several threads ask, since a file server answers each slowly.
[[nodiscard]] std::vector<Stamp> stamps_in(const std::string& folder, std::span<const char* const> paths);

[[nodiscard]] std::int64_t nanoseconds_now();

// Whether any write after `moment` must alter the stamp. A file system's clock moves in steps, so two writes close
// together can get the same time.
[[nodiscard]] bool is_settled(const Stamp& stamp, std::int64_t moment);

}  // namespace muster::modules::listing
