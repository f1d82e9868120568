#include "pilots/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/in_words.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/own_environment.h"
#include "launch/process_table.h"
#include "model/pilot_variables.h"
#include "pilots/node_folder.h"
#include "pilots/site_command.h"
#include "pilots/slurm.h"
#include "wire/client.h"

namespace muster::pilots {
namespace {

using SteadyClock = std::chrono::steady_clock;

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

std::string allotted_gpus() {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_JOB_GPUS"}) {
    const std::string_view list = environment_value(name).value_or("");
    if (!list.empty() && list != "NoDevFiles") return std::string(list);
  }
  return "";
}

// The agent's checks and helpers must not take the pilot for a job of Muster's.
void set_agents_variables(const NodeFolder& folder) {
  ::setenv(kPilotGpusVariable, allotted_gpus().c_str(), 1);
  ::setenv("MUSTER_HOME", folder.home.path.c_str(), 1);
  Environment kept = launch::own_environment();
  remove_slurm_variables(kept);
  for (const std::string& entry : launch::own_environment().entries()) {
    if (const std::string name(cut(entry, '=').first); !kept.get(name)) ::unsetenv(name.c_str());
  }
}

void clear_node(const NodeFolder& folder) {
  constexpr int kMostRounds = 500;  // One that cannot be killed is left to the site.
  for (int round = 0; round < kMostRounds; ++round) {
    const auto left = launch::descendants_of(::getpid(), launch::living_processes());
    if (left.empty()) break;
    for (const launch::ProcessEntry& process : left) ::kill(process.pid, SIGKILL);
    ::usleep(10'000);
  }
  remove_folder(folder.home.path);
}

// Slurm ends a job with CONT to each of its processes, and then TERM. The agent must not live to report what that does
// to its jobs, or they would count as failed, or as done. So it stands still here until it knows.
extern "C" void stand_still_for_term(int /*signal*/) {
  const int saved = errno;
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  const timespec wait{.tv_sec = 10};
  if (::sigtimedwait(&term, nullptr, &wait) == SIGTERM) ::_exit(0);  // NOLINT(*-signal-handler): a bare system call.
  errno = saved;
}

// Each of the two processes clears up if the other is killed.
[[noreturn]] void become_agent(const NodeFolder& folder, const std::function<Result<>()>& agent) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  struct sigaction action{};
  action.sa_handler = stand_still_for_term;  // NOLINT(*-union-access): the system's own interface.
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGCONT, &action, nullptr);
  const Result<> served = agent();
  if (!served) log("{}", describe(served.error()));
  clear_node(folder);
  std::_Exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
}

Result<> ping_controller(const wire::Home& home) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, Milliseconds{0}));
  MUSTER_TRY(client.call(Ping{}, wire::kConnectPatience));
  return {};
}

// Absent while it lives. Other children are what a dead supervisor has left.
std::optional<int> status_of_agent(pid_t agent) {
  int status = 0;
  for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == agent) return status;
  }
  return std::nullopt;
}

Result<> watch_over(pid_t agent, const NodeFolder& folder, const sigset_t& signals, Seconds patience) {
  const timespec pause{.tv_sec = std::clamp(patience / 4, Seconds{1}, Seconds{15}).count()};
  SteadyClock::time_point last_heard = SteadyClock::now();
  for (bool was_refused = false;;) {
    if (const int signal = ::sigtimedwait(&signals, nullptr, &pause); signal > 0 && signal != SIGCHLD) return {};
    if (const std::optional<int> status = status_of_agent(agent))
      return WIFEXITED(*status) ? Result<>() : fail(Errc::kSystem, "the pilot's agent has been killed");
    Result<> answer = ping_controller(folder.home);
    const bool is_refused = !answer && answer.error().code == Errc::kDenied;
    if (std::exchange(was_refused, is_refused) && is_refused) return answer;
    if (answer) {
      last_heard = SteadyClock::now();
    } else if (SteadyClock::now() - last_heard >= patience) {
      return fail_within("the controller has not been reached for " + in_words(patience), answer.error());
    }
  }
}

Result<> run_pilot(const std::string& kit_folder, const std::function<Result<>()>& agent) {
  const sigset_t signals = set_of({SIGTERM, SIGINT, SIGHUP, SIGCHLD});
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
  MUSTER_ASSIGN(const Kit kit, Kit::take_from(kit_folder));
  MUSTER_ASSIGN(const NodeFolder folder, NodeFolder::make(kit, kit_folder));
  set_agents_variables(folder);
  (void)!::chdir("/");
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = ::fork();
  if (child == 0) become_agent(folder, agent);
  Result<> outcome =
      child > 0 ? watch_over(child, folder, signals, kit.controller_wait) : fail_errno("cannot start the agent");
  if (child > 0 && ::waitpid(child, nullptr, WNOHANG) == 0) {
    ::kill(child, SIGKILL);  // Before its jobs, whose ends it would report.
    ::waitpid(child, nullptr, 0);
  }
  clear_node(folder);
  return outcome;
}

}  // namespace

// The controller passes on the log's last line, so the remedy goes on it too.
Result<> keep_pilot(const std::string& kit_folder, const std::function<Result<>()>& agent) {
  const Result<> outcome = run_pilot(kit_folder, agent);
  return outcome ? outcome : fail(outcome.error().code, describe(outcome.error()));
}

}  // namespace muster::pilots
