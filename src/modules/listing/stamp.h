#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace muster::modules::listing {

// Tells one state of a file or folder from another; zero if there is none. It covers the time of change, which the
// kernel sets at every write, so `touch` and `cp -p` cannot hide one.
enum class Stamp : std::uint64_t {};

[[nodiscard]] Stamp stamp_of(const std::string& path);

// Many at once, with paths relative to `folder`. Several threads ask, since a file server answers each slowly.
[[nodiscard]] std::vector<Stamp> stamps_in(const std::string& folder, std::span<const char* const> paths);

[[nodiscard]] std::int64_t nanoseconds_now();

// The stamp, if any write after `moment` must alter it. A file system's clock moves in steps, so two writes close
// together can get the same time.
[[nodiscard]] std::optional<Stamp> settled_stamp_of(const std::string& path, std::int64_t moment);

}  // namespace muster::modules::listing
