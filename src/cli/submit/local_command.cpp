#include "cli/submit/local_command.h"

#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/text.h"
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
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> variables = environment.entries();
  pid_t pid = 0;
  const int problem = ::posix_spawnp(&pid, words.front().c_str(), &actions, &attributes,
                                     launch::pointers_to(words).data(), launch::pointers_to(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return LocalCommand(pid);
  errno = problem;
  return fail_errno(fmt::format("Unable to {} command {}", problem == ENOENT ? "find" : "run", quoted(words.front())),
                    "check its name and PATH, and that a script is executable and starts with #!");
}

std::optional<ExitStatus> LocalCommand::poll() const { return reap(pid_, WNOHANG); }
ExitStatus LocalCommand::wait() const { return *reap(pid_, 0); }
void LocalCommand::signal(int number) const { ::kill(pid_, number); }

}  // namespace muster::cli
