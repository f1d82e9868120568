#include "launch/helper_program.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "launch/user_programs.h"
#include "wire/frame_stream.h"

namespace muster::launch {
namespace {

[[noreturn]] void become(std::vector<std::string> command, Fd socket, std::string (*excuse)(const Error&)) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setsid();
  ::dup2(socket.release(), STDOUT_FILENO);
  close_all_except({});
  for (int signal = 1; signal < NSIG; ++signal) (void)std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  ::execv(command.front().c_str(), pointers_to(command).data());
  const Error error = fail_errno("cannot run " + in_quotes(command.front()), "install Muster again").error();
  wire::FrameStream daemon{Fd(STDOUT_FILENO)};
  daemon.queue(excuse(error));
  (void)daemon.write_some();
  ::_exit(1);
}

}  // namespace

// By fork, since posix_spawn would wait for the program to be loaded, and it may lie on a mount that hangs.
Result<HelperProgram> start_helper(std::vector<std::string> command, std::string (*excuse)(const Error&)) {
  MUSTER_ASSIGN(const std::string folder, program_folder());
  command.front() = absolute_path(command.front(), folder);
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket", "run `muster doctor` on the host, and see its musterd.log");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot start a process", "free memory or processes on the host");
  if (pid == 0) become(std::move(command), std::move(theirs), excuse);
  return HelperProgram{.pid = pid, .socket = std::move(ours)};
}

}  // namespace muster::launch
