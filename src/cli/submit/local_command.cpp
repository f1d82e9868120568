#include "cli/submit/local_command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "launch/user_programs.h"

namespace muster::cli {
namespace {

std::optional<ExitStatus> reap(pid_t pid, int flags) {
  int status = 0;
  pid_t found = ::waitpid(pid, &status, flags);
  while (found < 0 && errno == EINTR) found = ::waitpid(pid, &status, flags);
  if (found == 0) return std::nullopt;
  return found < 0 ? ExitStatus{.code = 1} : ExitStatus::from_wait_status(status);
}

}  // namespace

Result<LocalCommand> LocalCommand::start(std::vector<std::string> words, const Environment& environment,
                                         const std::string& folder) {
  // Before glibc 2.29 posix_spawn cannot change the child's folder, so this process goes there and comes back.
  const Fd here(::open(".", O_PATH | O_CLOEXEC));
  if (::chdir(folder.c_str()) != 0)
    return fail_errno(fmt::format("cannot enter {}", in_quotes(folder)), "check --chdir");
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> variables = environment.entries();
  pid_t pid = 0;
  const int problem = ::posix_spawnp(&pid, words.front().c_str(), nullptr, &attributes,
                                     launch::pointers_to(words).data(), launch::pointers_to(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  if (here && ::fchdir(here.get()) != 0) warn("cannot return to the working folder");
  if (problem == 0) return LocalCommand(pid);
  errno = problem;
  return fail_errno(
      fmt::format("Unable to {} command {}", problem == ENOENT ? "find" : "run", in_quotes(words.front())),
      "check its name and PATH, and that a script is executable and starts with #!");
}

std::optional<ExitStatus> LocalCommand::poll() const { return reap(pid_, WNOHANG); }
ExitStatus LocalCommand::wait() const { return *reap(pid_, 0); }
void LocalCommand::signal(int number) const { ::kill(pid_, number); }

}  // namespace muster::cli
