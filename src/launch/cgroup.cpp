#include "launch/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <climits>
#include <csignal>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::launch {
namespace {

std::string text_of(const std::string& path) { return read_file(path, 64 * limits::kMebibyte).value_or(""); }

std::vector<std::string> children_of(const std::string& path) {
  std::vector<std::string> children;
  for (const std::string& name : list_folder(path)) {
    std::string child = absolute_path(name, path);
    if (struct stat about{}; ::stat(child.c_str(), &about) == 0 && S_ISDIR(about.st_mode)) {
      children.push_back(std::move(child));
    }
  }
  return children;
}

void gather_processes(const std::string& path, std::vector<pid_t>& processes) {
  const std::string listed = text_of(path + "/cgroup.procs");
  for (const std::string_view line : split(listed, '\n')) {
    // A process of another pid namespace shows as 0, which kill() would take for our own group.
    if (const auto pid = parse_unsigned(line, INT_MAX).value_or(0); pid != 0) {
      processes.push_back(static_cast<pid_t>(pid));
    }
  }
  for (const std::string& child : children_of(path)) gather_processes(child, processes);
}

bool remove_tree(const std::string& path) {
  const auto removed = [&] { return ::rmdir(path.c_str()) == 0 || errno == ENOENT; };
  if (removed()) return true;
  for (const std::string& child : children_of(path)) remove_tree(child);
  return removed();
}

}  // namespace

std::optional<Cgroup> Cgroup::create(const std::string& path) {
  if (path.empty() || (::mkdir(path.c_str(), 0755) != 0 && errno != EEXIST)) return std::nullopt;
  return open(path);
}

std::optional<Cgroup> Cgroup::open(const std::string& path) {
  Result<Fd> folder = open_file(path, O_RDONLY | O_DIRECTORY);
  if (!folder) return std::nullopt;
  return Cgroup(path, *std::move(folder));
}

pid_t Cgroup::fork_into() const {
  clone_args arguments{.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = static_cast<__u64>(folder_.get())};
  return static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
}

std::vector<pid_t> Cgroup::processes() const {
  std::vector<pid_t> processes;
  gather_processes(path_, processes);
  return processes;
}

void Cgroup::kill() const {
  if (write("cgroup.kill", "1")) return;
  for (const pid_t pid : processes()) ::kill(pid, SIGKILL);  // Linux before 5.14.
}

void Cgroup::freeze(bool frozen) const { (void)write("cgroup.freeze", frozen ? "1" : "0"); }

bool Cgroup::remove() const { return remove_tree(path_); }

bool Cgroup::write(const char* file, std::string_view value) const {
  const Fd control(::openat(folder_.get(), file, O_WRONLY | O_CLOEXEC));
  return control && write_all(control.get(), value);
}

std::string own_cgroup() {
  const std::string path = find_cgroup(text_of("/proc/self/cgroup"), text_of("/proc/self/mountinfo"));
  return !path.empty() && ::access(path.c_str(), W_OK) == 0 ? path : "";
}

std::string find_cgroup(std::string_view membership, std::string_view mounts) {
  std::string own;
  for (const std::string_view line : split(membership, '\n')) {
    if (line.starts_with("0::/")) own = absolute_path("", line.substr(3));
  }
  for (const std::string_view line : split(mounts, '\n')) {
    enum Field { kRoot = 3, kMountPoint };
    const std::vector<std::string_view> fields = split(line, ' ');
    if (!line.contains(" - cgroup2 ") || fields.size() <= kMountPoint) continue;
    // A container may have only a part of the tree mounted.
    const std::string root = absolute_path("", fields[kRoot]);
    if (!own.starts_with(root) || own.contains("/../")) continue;
    return std::string(fields[kMountPoint]) + own.substr(root.size() - 1, own.size() - root.size());
  }
  return "";
}

}  // namespace muster::launch
