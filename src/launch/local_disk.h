#pragma once

#include <string>

namespace muster::launch {

// The path itself, or the nearest folder above it that exists.
[[nodiscard]] std::string nearest_existing(std::string path);

// Whether it is on a file system that only this host writes to. One of an unknown kind is taken not to be.
[[nodiscard]] bool is_on_local_disk(const std::string& existing);

}  // namespace muster::launch
