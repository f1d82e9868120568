#include "launch/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::launch {
namespace {

// clone3's interface, which the headers of Linux before 5.7 lack.
constexpr std::uint64_t kCloneIntoCgroup = std::uint64_t{1} << 33;
struct CloneArguments {
  std::uint64_t flags{};
  std::uint64_t pidfd{};
  std::uint64_t child_tid{};
  std::uint64_t parent_tid{};
  std::uint64_t exit_signal{};
  std::uint64_t stack{};
  std::uint64_t stack_size{};
  std::uint64_t tls{};
  std::uint64_t set_tid{};
  std::uint64_t set_tid_size{};
  std::uint64_t cgroup{};
};

std::string text_of(const std::string& path) { return read_file(path, 64 * limits::kMebibyte).value_or(""); }

// By the entries' types: a look at each of a cgroup's dozens of files would cost more than making it.
std::vector<std::string> children_of(const std::string& path) {
  std::vector<std::string> children;
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return children;
  while (const dirent* entry = ::readdir(folder)) {
    const std::string_view name = &entry->d_name[0];
    if (entry->d_type == DT_DIR && name != "." && name != "..") children.push_back(absolute_path(name, path));
  }
  ::closedir(folder);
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

// The child waits until it has been moved, so that nothing it starts is outside.
pid_t fork_and_move(const Fd& cgroup) {
  const Fd members(::openat(cgroup.get(), "cgroup.procs", O_WRONLY | O_CLOEXEC));
  std::array<int, 2> ends{};
  if (!members || ::pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  const Fd gate(ends[0]);
  Fd opener(ends[1]);
  const pid_t pid = ::fork();
  if (pid == 0) {
    opener.reset();
    if (read_all(gate.get(), 1, "the gate").value_or("").empty()) ::_exit(1);
  } else if (pid > 0 && !(write_all(members.get(), std::to_string(pid)) && write_all(opener.get(), "1"))) {
    const int cause = errno;
    opener.reset();
    ::waitpid(pid, nullptr, 0);
    errno = cause;
    return -1;
  }
  return pid;
}

}  // namespace

std::optional<Cgroup> Cgroup::create(const std::string& path) {
  if (path.empty() || !make_cgroup(path)) return std::nullopt;
  return open(path);
}

std::optional<Cgroup> Cgroup::open(const std::string& path) {
  Result<Fd> folder = open_file(path, O_RDONLY | O_DIRECTORY);
  if (!folder) return std::nullopt;
  return Cgroup(path, *std::move(folder));
}

pid_t Cgroup::fork_into() const {
  CloneArguments arguments{
      .flags = kCloneIntoCgroup, .exit_signal = SIGCHLD, .cgroup = static_cast<std::uint64_t>(folder_.get())};
  const auto pid = static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
  // Linux before 5.3 lacks the call, and before 5.7 its last argument.
  return pid < 0 && (errno == ENOSYS || errno == E2BIG) ? fork_and_move(folder_) : pid;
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
  std::string path = find_cgroup(text_of("/proc/self/cgroup"), text_of("/proc/self/mountinfo"));
  if (base_name(path) == kDaemonsCgroup) path = parent_of(path);
  return !path.empty() && ::access(path.c_str(), W_OK) == 0 ? path : "";
}

std::string find_cgroup(std::string_view membership, std::string_view mounts, std::string_view controller) {
  const auto names_it = [&](std::string_view list) { return std::ranges::count(split(list, ','), controller) > 0; };
  std::string own;
  for (const std::string_view line : split(membership, '\n')) {
    const auto [controllers, path] = cut(cut(line, ':').second.value_or(""), ':');
    const bool matches = controller.empty() ? line.starts_with("0::") : names_it(controllers);
    if (matches && path && path->starts_with('/')) own = absolute_path("", *path);
  }
  for (const std::string_view line : split(mounts, '\n')) {
    enum Field { kRoot = 3, kMountPoint };
    const std::vector<std::string_view> fields = split(line, ' ');
    if (!line.contains(controller.empty() ? " - cgroup2 " : " - cgroup ") || fields.size() <= kMountPoint) continue;
    if (!controller.empty() && !names_it(fields.back())) continue;
    // A container may have only a part of the tree mounted.
    const std::string root = absolute_path("", fields[kRoot]);
    if (!own.starts_with(root) || own.contains("/../")) continue;
    return std::string(fields[kMountPoint]) + own.substr(root.size() - 1, own.size() - root.size());
  }
  return "";
}

Result<> make_cgroup(const std::string& path) {
  if (::mkdir(path.c_str(), 0755) == 0 || errno == EEXIST) return {};
  return fail_errno(fmt::format("cannot make the cgroup {}", printable(path)));
}

std::string read_control(const std::string& cgroup, std::string_view file) {
  return text_of(absolute_path(file, cgroup));
}

Result<> write_control(const std::string& cgroup, std::string_view file, std::string_view value) {
  const std::string path = absolute_path(file, cgroup);
  const Fd control(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (control && ::write(control.get(), value.data(), value.size()) >= 0) return {};
  const bool busy = errno == EBUSY;
  auto failure = fail_errno(fmt::format("cannot write {} to {}", in_quotes(trim(value)), printable(path)));
  if (busy) failure.error().code = Errc::kBusy;
  return failure;
}

}  // namespace muster::launch
