#include "containers/container.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "containers/task.h"
#include "launch/descriptors.h"

namespace muster::containers {
namespace {

// A keeper has the container's variables as its standard input.
constexpr std::string_view kKeepersVariables = "fd/0";

// Reads up to the shell's line, and leaves in `log` what came before it.
std::optional<pid_t> await_ready(int output, std::string& log) {
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = ::read(output, block.data(), block.size())) > 0;) {
    log.append(block.data(), count);
    const std::size_t mark = log.rfind(kReady);
    if (mark == std::string::npos) continue;
    const auto [digits, rest] = cut(std::string_view(log).substr(mark + kReady.size()), '\n');
    if (!rest) continue;
    const auto pid = parse_unsigned(digits, INT32_MAX);
    log.resize(mark);
    return pid ? std::optional(static_cast<pid_t>(*pid)) : std::nullopt;
  }
  return std::nullopt;
}

void show_log(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    // Podman says this although no limit is asked of it.
    if (!line.empty() && !line.starts_with("Resource limits are not supported")) say(line);
  }
}

bool same_file(const Fd& a, const Fd& b) {
  struct stat first{};
  struct stat second{};
  return ::fstat(a.get(), &first) == 0 && ::fstat(b.get(), &second) == 0 && first.st_ino == second.st_ino;
}

[[noreturn]] void keep(const Cache& cache, const std::vector<Key>& keys, const Fd& variables, const Fd& ready) {
  ::prctl(PR_SET_NAME, kKeeperName);
  ::dup2(variables.get(), STDIN_FILENO);
  launch::close_all_except({cache.lock_file(), ready.get()});
  ::close(STDOUT_FILENO);
  ::close(STDERR_FILENO);
  for (const Key key : keys) {
    if (!cache.use(key)) ::_exit(1);
  }
  (void)write_all(ready.get(), "+");
  ::close(ready.get());
  while (true) ::pause();
}

}  // namespace

Result<Container> Container::make(const Blueprint& blueprint, const Runtime& runtime) {
  MUSTER_ASSIGN(launch::Pipe input, launch::make_pipe(::geteuid()));
  MUSTER_ASSIGN(launch::Pipe output, launch::make_pipe(::geteuid()));
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    ::dup2(input.reader.get(), STDIN_FILENO);
    ::dup2(output.writer.get(), STDOUT_FILENO);
    ::dup2(output.writer.get(), STDERR_FILENO);
    (void)write_all(STDERR_FILENO, describe(start_runtime(blueprint, runtime).error()));
    ::_exit(1);
  }
  output.writer.reset();
  std::string log;
  const std::optional<pid_t> shell = await_ready(output.reader.get(), log);
  Result<Container> container =
      shell ? of_process(*shell, blueprint.request, "environ")
            : fail(Errc::kSystem, fmt::format("{} could not start the container", runtime.name()));
  (void)write_all(input.writer.get(), "\n");
  input.writer.reset();
  (void)wait_for(child);
  if (!container || blueprint.request.entrypoint_log) show_log(log);
  return container;
}

Result<Container> Container::of_keeper(pid_t keeper, const Request& request) {
  return of_process(keeper, request, kKeepersVariables);
}

Result<Container> Container::of_process(pid_t pid, const Request& request, std::string_view variables_file) {
  const std::string folder = fmt::format("/proc/{}/", pid);
  Container container;
  MUSTER_ASSIGN(container.mounts_, open_file(folder + "ns/mnt", O_RDONLY));
  MUSTER_ASSIGN(container.user_, open_file(folder + "ns/user", O_RDONLY));
  MUSTER_ASSIGN(container.work_dir_, open_file(folder + "cwd", O_PATH | O_DIRECTORY));
  for (const std::string& kind : request.unshared) {
    MUSTER_ASSIGN(container.others_.emplace_back(), open_file(fmt::format("{}ns/{}", folder, kind), O_RDONLY));
  }
  MUSTER_ASSIGN(const std::string entries, read_file(folder + std::string(variables_file), limits::kEnvironmentBytes));
  for (const std::string_view entry : split(entries, '\0')) {
    if (entry.contains('=')) container.variables_.emplace_back(entry);
  }
  return container;
}

Result<> Container::join() const {
  // The mounts belong to the namespace in which the user is root. One in which they are themselves may lie within it.
  const Fd owner(::ioctl(mounts_.get(), NS_GET_USERNS));
  bool joined = owner && ::setns(owner.get(), CLONE_NEWUSER) == 0 && ::setns(mounts_.get(), CLONE_NEWNS) == 0;
  for (const Fd& other : others_) joined = joined && ::setns(other.get(), 0) == 0;
  joined = joined && (same_file(owner, user_) || ::setns(user_.get(), CLONE_NEWUSER) == 0);
  if (!joined || ::fchdir(work_dir_.get()) != 0) return fail_errno("cannot enter the container");
  return {};
}

Result<> Container::start_keeper(const Cache& cache, const std::vector<Key>& keys) const {
  const Fd variables(::memfd_create("variables", MFD_CLOEXEC));
  MUSTER_TRY(write_all(variables.get(), muster::join(variables_, std::string_view("\0", 1))));
  MUSTER_ASSIGN(launch::Pipe ready, launch::make_pipe(::geteuid()));
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    // A grandchild, for a command may wait for all its children.
    if (::fork() == 0) keep(cache, keys, variables, ready.writer);
    ::_exit(0);
  }
  ready.writer.reset();
  (void)wait_for(child);
  if (read_all(ready.reader.get(), 1, "the keeper's answer") == "+") return {};
  return fail(Errc::kSystem, "cannot start the process that keeps the container");
}

Result<> finish_container(const Blueprint& blueprint) {
  const Request& request = blueprint.request;
  for (const char* scaffold : {kShortFolder, kStartScript}) ::umount2(scaffold, MNT_DETACH);
  ::unlink(kStartScript);
  for (const Mount& mount : request.mounts) {
    if (mount.source == kUnmount && ::umount2(mount.target.c_str(), MNT_DETACH) != 0) {
      return fail_errno("cannot unmount " + in_quotes(mount.target));
    }
  }
  if (!request.writable) MUSTER_TRY(make_read_only("/"));
  if (request.remap_root || blueprint.account.uid == 0) return {};
  return enter_user_namespace(blueprint.account.uid, blueprint.account.gid);
}

}  // namespace muster::containers
