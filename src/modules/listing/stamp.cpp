#include "modules/listing/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <functional>
#include <system_error>
#include <thread>

#include "base/fd.h"

namespace muster::modules::listing {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;

std::int64_t in_nanoseconds(const timespec& time) {
  // Unsigned, since a file may claim a year that does not fit.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * kSecond + time.tv_nsec);
}

Stamp stamp_from(const struct stat& status) {
  const std::array<std::int64_t, 4> parts{static_cast<std::int64_t>(status.st_ino), status.st_size,
                                          in_nanoseconds(status.st_mtim), in_nanoseconds(status.st_ctim)};
  return Stamp{std::hash<std::string_view>{}({reinterpret_cast<const char*>(parts.data()), sizeof parts})};
}

Stamp stamp_in(int folder, const char* name) {
  struct stat status{};
  return ::fstatat(folder, name, &status, 0) == 0 ? stamp_from(status) : Stamp{};
}

}  // namespace

Stamp stamp_of(const std::string& path) { return stamp_in(AT_FDCWD, path.c_str()); }

std::vector<Stamp> stamps_in(const std::string& folder, std::span<const char* const> paths) {
  constexpr std::size_t kBatch = 128;
  constexpr std::size_t kPathsForAThread = 1500;
  constexpr std::size_t kMostThreads = 4;
  std::vector<Stamp> stamps(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const Fd opened(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (std::size_t start = next.fetch_add(kBatch); start < paths.size(); start = next.fetch_add(kBatch)) {
      const std::size_t end = std::min(start + kBatch, paths.size());
      for (std::size_t i = start; i < end; ++i) stamps[i] = stamp_in(opened.get(), paths[i]);
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < std::min(paths.size() / kPathsForAThread, kMostThreads)) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): at the limit on tasks, fewer will do.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  return stamps;
}

std::int64_t nanoseconds_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return in_nanoseconds(now);
}

std::optional<Stamp> settled_stamp_of(const std::string& path, std::int64_t moment) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return Stamp{};
  // Lustre keeps whole seconds, and FAT even ones. Others follow the kernel's tick, which is at most 10 ms.
  const std::int64_t step = status.st_ctim.tv_nsec == 0 ? 2 * kSecond : kSecond / 50;
  return in_nanoseconds(status.st_ctim) < moment - step ? std::optional(stamp_from(status)) : std::nullopt;
}

}  // namespace muster::modules::listing
