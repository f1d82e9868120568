#include "porter/worker_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/limits.h"
#include "launch/descriptors.h"
#include "launch/process_table.h"
#include "launch/user_programs.h"
#include "login/protocol.h"

namespace muster::porter {
namespace {

constexpr Milliseconds kHangUpGrace{1000};  // For a shell to save its history.

Environment worker_environment(const wire::Home& home, const Account& account, const std::string& programs,
                               std::span<const std::string> variables) {
  Environment environment = launch::bare_login_environment(account);
  environment.set("LANG", "C.UTF-8");
  environment.merge(variables);
  environment.set("PATH", programs + ":" + std::string(*environment.get("PATH")));
  environment.set("MUSTER_HOME", home.path);
  return environment;
}

// Returns only why it could not. `report` stays open until the program runs.
std::string become_worker(const std::string& program, const launch::Identity& identity, const Environment& environment,
                          int socket, int errors, Fd& report) {
  ::setsid();
  (void)std::signal(SIGPIPE, SIG_DFL);
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  ::dup2(errors, STDERR_FILENO);
  report = Fd(::fcntl(report.get(), F_DUPFD_CLOEXEC, login::kWorkerSocket + 1));
  ::dup2(socket, login::kWorkerSocket);
  ::fcntl(login::kWorkerSocket, F_SETFD, 0);
  launch::close_all_except({login::kWorkerSocket, report.get()});

  if (const Result<> became = launch::become(identity); !became) return became.error().cause;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // After the change of user, which clears it.
  if (::chdir(identity.account.home.c_str()) != 0 && ::chdir("/") != 0) return "cannot enter any folder";
  rlimit files{};  // PAM's, which execute() would replace with the usual one.
  ::getrlimit(RLIMIT_NOFILE, &files);
  const std::array limits{ResourceLimit{.resource = RLIMIT_NOFILE, .soft = files.rlim_cur}};
  return launch::explain_exec_failure(program, launch::execute({program}, environment, limits));
}

void signal_descendants(std::initializer_list<int> signals) {
  for (const launch::ProcessEntry& process : launch::descendants_of(::getpid(), launch::living_processes())) {
    for (const int signal : signals) ::kill(process.pid, signal);
  }
}

// Returns whether any child is left.
bool reap_children() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

}  // namespace

Result<WorkerProcess> start_worker(const wire::Home& home, const launch::Identity& identity,
                                   std::span<const std::string> variables) {
  MUSTER_ASSIGN(const std::string programs, program_folder());
  const Environment environment = worker_environment(home, identity.account, programs, variables);
  MUSTER_ASSIGN(launch::Pipe errors, launch::make_pipe(identity.account.uid));
  MUSTER_ASSIGN(launch::Pipe report, launch::make_pipe(::geteuid()));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  WorkerProcess worker{.socket = Fd(ends[0]), .own_end = Fd(ends[1]), .errors = std::move(errors.reader)};

  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  worker.pid = ::fork();
  if (worker.pid < 0) return fail_errno("cannot start a process", "free memory or processes on the portal's host");
  if (worker.pid == 0) {
    const std::string problem = become_worker(absolute_path(login::kWorkerProgram, programs), identity, environment,
                                              worker.own_end.get(), errors.writer.get(), report.writer);
    (void)write_all(report.writer.get(), problem);
    ::_exit(1);
  }
  report.writer.reset();
  MUSTER_ASSIGN(const std::string problem, read_all(report.reader.get(), limits::kListBytes, "the worker's report"));
  if (problem.empty()) return worker;
  return fail(Errc::kSystem, "cannot start the user's worker: " + problem,
              "install Muster where every user can run it");
}

void end_descendants() {
  constexpr Milliseconds kGlance{10};
  if (reap_children()) signal_descendants({SIGHUP, SIGCONT});
  for (Milliseconds waited{0}; waited < kHangUpGrace && reap_children(); waited += kGlance)
    std::this_thread::sleep_for(kGlance);
  for (Milliseconds pause = kGlance; reap_children(); pause = std::min(2 * pause, kHangUpGrace)) {
    signal_descendants({SIGKILL});
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace muster::porter
