#include "containers/tools.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/user_programs.h"

namespace muster::containers {
namespace {

constexpr std::size_t kOutputBytes = 16 << 20;

Result<Fd> scratch_file() {
  Fd file(::memfd_create("output", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot make a file in memory");
  return file;
}

std::string contents_of(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return std::string(trim(read_all(file.get(), kOutputBytes, "the output").value_or("")));
}

// The error is the work's, or empty if the child has failed without one.
Result<> in_child(const std::function<Result<>()>& work) {
  MUSTER_ASSIGN(const Fd report, scratch_file());
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    const Result<> done = work();
    if (!done) (void)write_all(report.get(), describe(done.error()));
    ::_exit(done ? 0 : 1);
  }
  const int status = wait_for(child);
  if (status == 0) return {};
  if (WIFSIGNALED(status)) return fail(Errc::kSystem, fmt::format("it was ended by signal {}", WTERMSIG(status)));
  return fail(Errc::kSystem, contents_of(report));
}

}  // namespace

void say(std::string_view text) {
  const std::string_view host = environment_value("SLURMD_NODENAME").value_or("container");
  (void)write_all(STDERR_FILENO, fmt::format("muster-{}: {}\n", host, printable(text)));
}

Result<> become(Command command) {
  std::string& program = command.words.front();
  if (!program.starts_with('/')) {
    std::optional<std::string> found = launch::find_program(program);
    if (!found) return fail(Errc::kNotFound, program + " is not installed on this host");
    program = *std::move(found);
  }
  const std::string path(command.environment.get("PATH").value_or("/usr/bin"));
  command.environment.set("PATH", fmt::format("{}:{}:/usr/sbin:/sbin", path, launch::kDefaultPath));
  std::vector<std::string> entries = command.environment.entries();
  ::execve(program.c_str(), launch::pointers_to(command.words).data(), launch::pointers_to(entries).data());
  return fail_errno("cannot run " + in_quotes(program));
}

Result<std::string> run(Command command) {
  MUSTER_ASSIGN(const Fd input, open_file(command.input, O_RDONLY));
  MUSTER_ASSIGN(const Fd output, scratch_file());
  MUSTER_ASSIGN(const Fd errors, scratch_file());
  const Result<> ran = in_child([&] {
    ::dup2(input.get(), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    if (!command.shows_progress) ::dup2(errors.get(), STDERR_FILENO);
    return become(command);
  });
  if (ran) return contents_of(output);
  if (!ran.error().cause.empty()) return std::unexpected(ran.error());
  const std::string said = contents_of(errors);
  return fail(Errc::kSystem, fmt::format("{} failed{}{}", base_name(command.words.front()), said.empty() ? "" : ": ",
                                         said.substr(said.rfind('\n') + 1)));
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

Result<> enter_user_namespace(uid_t uid, gid_t gid) {
  constexpr std::string_view kRemedy = "containers need unprivileged user namespaces, which an admin can allow";
  const std::string users = fmt::format("{} {} 1", uid, ::geteuid());
  const std::string groups = fmt::format("{} {} 1", gid, ::getegid());
  if (::unshare(CLONE_NEWUSER) != 0 || !write_file("/proc/self/setgroups", "deny") ||
      !write_file("/proc/self/uid_map", users) || !write_file("/proc/self/gid_map", groups)) {
    return fail_errno("cannot make a user namespace", std::string(kRemedy));
  }
  return {};
}

Result<> enter_private_namespaces() {
  // Podman takes these to mean that it is rootless and has its namespace, as under `podman unshare`.
  ::setenv("_CONTAINERS_USERNS_CONFIGURED", "done", 1);
  ::setenv("_CONTAINERS_ROOTLESS_UID", std::to_string(std::max(::geteuid(), 1U)).c_str(), 1);
  ::setenv("_CONTAINERS_ROOTLESS_GID", std::to_string(::getegid()).c_str(), 1);
  MUSTER_TRY(enter_user_namespace(0, 0));
  if (::unshare(CLONE_NEWNS) != 0) return fail_errno("cannot make a mount namespace");
  ::umask(022);
  // A runtime would make cgroups where it can, and root's can make them outside the job's.
  const std::string table = read_file("/proc/self/mounts", kOutputBytes).value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 3 || !fields[2].starts_with("cgroup") || !is_folder(std::string(fields[1]))) continue;
    // One that another mount covers is no mount point, and is out of reach anyway.
    if (Result<> done = make_read_only(std::string(fields[1])); !done && errno != EINVAL) return done;
  }
  return {};
}

Result<> in_private_namespaces(const std::function<Result<>()>& work) {
  return in_child([&]() -> Result<> {
    MUSTER_TRY(enter_private_namespaces());
    return work();
  });
}

Result<> pretend_to_be_root() {
#if defined(__x86_64__)
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#elif defined(__powerpc64__)
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_PPC64LE;
#else
  constexpr std::uint32_t kArchitecture = 0;  // No call is then changed.
#endif
  std::vector<std::uint32_t> calls{SYS_setuid,    SYS_setgid,    SYS_setreuid, SYS_setregid, SYS_setresuid,
                                   SYS_setresgid, SYS_setgroups, SYS_fchown,   SYS_fchownat};
#ifdef SYS_chown
  calls.insert(calls.end(), {SYS_chown, SYS_lchown});
#endif
  std::vector<sock_filter> filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, arch)},
                                  {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, kArchitecture},
                                  {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
                                  {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const std::uint32_t call : calls) {
    filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call});
    filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO});
  }
  filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog program{.len = static_cast<std::uint16_t>(filter.size()), .filter = filter.data()};
  // Without the flag, older kernels would slow the task down with a mitigation meant for sandboxes.
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0) return {};
  return fail_errno("cannot filter system calls");
}

Result<> mount_tmpfs(const std::string& folder) {
  MUSTER_TRY(make_folders(folder, 0755));
  if (::mount("tmpfs", folder.c_str(), "tmpfs", 0, "mode=755") == 0) return {};
  return fail_errno("cannot mount a tmpfs on " + in_quotes(folder));
}

Result<> mount_terminals(const std::string& folder) {
  if (::mount("devpts", folder.c_str(), "devpts", 0, "newinstance,ptmxmode=0666,mode=0620") == 0) return {};
  return fail_errno("cannot mount a devpts on " + in_quotes(folder));
}

Result<> bind_mount(const std::string& source, const std::string& target) {
  if (::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0) return {};
  return fail_errno("cannot mount " + in_quotes(source));
}

Result<> make_read_only(const std::string& mount_point) {
  struct statvfs status{};
  if (::statvfs(mount_point.c_str(), &status) == 0) {
    // A user namespace may not clear these, and they have the same values as mount's.
    const unsigned long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
    if (::mount(nullptr, mount_point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr) == 0)
      return {};
  }
  return fail_errno(fmt::format("cannot make {} read-only", in_quotes(mount_point)));
}

Result<> write_file(const std::string& path, std::string_view text) {
  MUSTER_ASSIGN(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0644));
  return write_all(file.get(), text);
}

Result<> rename_path(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return {};
  return fail_errno("cannot make " + in_quotes(to));
}

Result<> copy_tree(const std::string& from, const std::string& to) {
  MUSTER_TRY(run({{"cp", "-RPT", "--preserve=mode,timestamps,links", "--reflink=auto", from + "/.", to}}));
  return {};
}

Result<> remove_tree(const std::string& path) {
  if (path_exists(path)) MUSTER_TRY(run({{"rm", "-rf", "--one-file-system", path}}));
  return {};
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

Result<InsideRoot> InsideRoot::enter(const std::string& root) {
  MUSTER_ASSIGN(Fd outside, open_file("/", O_PATH | O_DIRECTORY));
  if (::chdir(root.c_str()) != 0 || ::chroot(".") != 0) return fail_errno("cannot enter " + in_quotes(root));
  return InsideRoot(std::move(outside));
}

InsideRoot::~InsideRoot() {
  if (outside_ && (::fchdir(outside_.get()) != 0 || ::chroot(".") != 0)) std::abort();
}

Result<> bind_within(const std::string& root, const std::string& source, const std::string& target) {
  const bool folder = is_folder(source);
  std::array<char, PATH_MAX> resolved{};
  {
    MUSTER_ASSIGN(const InsideRoot inside, InsideRoot::enter(root));
    MUSTER_TRY(make_folders(folder ? target : parent_of(target), 0755));
    if (!path_exists(target)) MUSTER_TRY(write_file(target, ""));
    if (::realpath(target.c_str(), resolved.data()) == nullptr) return fail_errno("cannot find " + in_quotes(target));
  }
  return bind_mount(source, root + resolved.data());
}

}  // namespace muster::containers
