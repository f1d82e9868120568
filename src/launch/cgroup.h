#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace muster::launch {

// A folder of the cgroup2 tree. It needs no controllers. Its processes include those of the folders beneath it.
class Cgroup {
 public:
  [[nodiscard]] static std::optional<Cgroup> create(const std::string& path);
  [[nodiscard]] static std::optional<Cgroup> open(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }

  // Like fork(), with the child born inside: moving it there afterwards takes milliseconds.
  [[nodiscard]] pid_t fork_into() const;

  [[nodiscard]] std::vector<pid_t> processes() const;
  void kill() const;
  void freeze(bool frozen) const;

  // Fails while a process is left.
  [[nodiscard]] bool remove() const;

 private:
  Cgroup(std::string path, Fd folder) : path_(std::move(path)), folder_(std::move(folder)) {}
  [[nodiscard]] bool write(const char* file, std::string_view value) const;

  std::string path_;
  Fd folder_;
};

// This process's folder in the cgroup2 tree; empty if there is none that it may add to.
[[nodiscard]] std::string own_cgroup();

// The same from the texts of /proc/self/cgroup and /proc/self/mountinfo.
[[nodiscard]] std::string find_cgroup(std::string_view membership, std::string_view mounts);

}  // namespace muster::launch
