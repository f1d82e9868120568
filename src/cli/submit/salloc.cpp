#include <unistd.h>

#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/submit/container_options.h"
#include "cli/submit/grant.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/local_command.h"
#include "cli/submit/module_options.h"
#include "cli/submit/option_reader.h"
#include "cli/submit/signal_queue.h"
#include "cli/submit/submission.h"
#include "launch/own_environment.h"
#include "model/queries.h"
#include "model/training_environment.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

constexpr std::string_view kSallocUsage = "salloc [OPTION]... [COMMAND [ARGUMENT]...]";
constexpr std::string_view kSallocSummary =
    "Waits for a job's resources, runs a command or your shell on this host, and gives them back when it ends.\n"
    "Use srun there to run tasks on the job's nodes. The command line overrides SALLOC_* variables.";
constexpr std::string_view kSallocFailed = "Job submit/allocate failed";

std::string users_shell() {
  if (const std::string_view shell = environment_value("SHELL").value_or(""); !shell.empty()) return std::string(shell);
  const std::optional<Account> account = find_account(::getuid());
  return account && !account->shell.empty() ? account->shell : "/bin/sh";
}

bool leads_to_musters_salloc(std::string_view path) {
  for (const std::string_view folder : split(path, ':')) {
    const std::string name = fmt::format("{}/salloc", folder);
    const std::unique_ptr<char, void (*)(void*)> real(::realpath(name.c_str(), nullptr), std::free);
    if (real) return base_name(real.get()) == "muster";
  }
  return false;
}

// Beside Slurm, its srun would take this job's id for one of its own.
void put_own_commands_first() {
  const std::optional<std::string_view> path = environment_value("PATH");
  if (!path || leads_to_musters_salloc(*path)) return;
  if (const Result<std::string> own = program_folder()) ::setenv("PATH", fmt::format("{}:{}", *own, *path).c_str(), 1);
}

// The command shares salloc's process group, so the terminal's keys reach both. A shell then takes the terminal for
// a group of its own; if it is killed it cannot hand it back, and this does.
class TerminalGuard {
 public:
  TerminalGuard() = default;
  TerminalGuard(const TerminalGuard&) = delete;
  TerminalGuard& operator=(const TerminalGuard&) = delete;
  ~TerminalGuard() {
    const pid_t holder = ::tcgetpgrp(STDIN_FILENO);
    const bool holder_is_gone = holder > 0 && ::kill(-holder, 0) != 0;
    if (!in_foreground_ || !holder_is_gone) return;
    const SignalQueue allow_from_background({SIGTTOU});
    ::tcsetpgrp(STDIN_FILENO, ::getpgrp());
  }

 private:
  bool in_foreground_ = ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
};

// Follows the command and its job until the command has ended.
class CommandRun {
 public:
  CommandRun(JobWatch& watch, const JobOptions& options) : watch_(watch), options_(options) {}

  Result<ExitStatus> run(std::vector<std::string> words, const Environment& environment) {
    const TerminalGuard terminal;
    MUSTER_ASSIGN(const LocalCommand command,
                  LocalCommand::start(std::move(words), environment, options_.submit.spec.work_dir));
    while (true) {
      wait_for_news(command);
      while (const std::optional<SignalQueue::Caught> caught = signals_.take()) {
        // A hang-up ends the allocation even if the command lives on.
        if (caught->signal == SIGHUP) {
          command.signal(SIGHUP);
          return ExitStatus{.signal = SIGHUP};
        }
        if (caught->signal != SIGCHLD && !caught->from_terminal) command.signal(caught->signal);
      }
      if (const std::optional<ExitStatus> exit = command.poll()) return *exit;
    }
  }

  [[nodiscard]] bool revoked() const { return revoked_; }

 private:
  void wait_for_news(const LocalCommand& command) {
    if (revoked_) {
      (void)wait_readable(signals_.fd(), {});
      return;
    }
    const Result<std::optional<JobView>> view = watch_.await(Milestone::kStopping, {.fd = signals_.fd()});
    if (view && !*view) return;
    revoked_ = true;
    if (view && (*view)->job.settled_state() == JobState::kTimeout) {
      inform(options_, fmt::format("Job {} has exceeded its time limit", watch_.job()));
    }
    if (view && (*view)->job.end_reason == Reason::kPreempted && (*view)->job.eviction) {
      std::string why = (*view)->preemption;  // An older controller does not say.
      if (why.empty()) why = fmt::format("job {} needs the room", (*view)->job.eviction->for_job);
      inform(options_, fmt::format("Job {} is stopped DUE TO PREEMPTION: {}", watch_.job(), why));
    }
    inform(options_, fmt::format("Job allocation {} has been revoked.", watch_.job()));
    if (options_.kill_signal) command.signal(*options_.kill_signal);
  }

  JobWatch& watch_;
  const JobOptions& options_;
  SignalQueue signals_{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  bool revoked_ = false;
};

Checked<int> run_command(JobWatch& watch, const JobOptions& options, std::vector<std::string> command,
                         const Environment& environment) {
  (void)std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, the command's status would be thrown away.
  CommandRun command_run(watch, options);
  const Result<ExitStatus> exit = command_run.run(std::move(command), environment);
  if (!command_run.revoked()) {
    inform(options, fmt::format("Relinquishing job allocation {}", watch.job()));
    if (const Result<> finished = watch.finish(exit.value_or(ExitStatus{.code = kRefusedStatus})); !finished) {
      warn(describe(finished.error()));
    }
  }
  if (!exit) return std::unexpected(exit.error());
  return exit->signal != 0 ? kRefusedStatus : exit->code;
}

Checked<int> run_salloc(Arguments arguments) {
  OptionReader reader(Submitter::kSalloc);
  MUSTER_ASSIGN(std::vector<std::string> command, reader.add_command_line(arguments));
  reader.add_variables();
  MUSTER_ASSIGN(JobOptions options, reader.options(current_time()));
  if (reader.answer_question(options, kSallocUsage, kSallocSummary)) return 0;
  if (options.no_shell && !command.empty()) {
    options.remarks.push_back(fmt::format("warning: with --no-shell, {} is not run", command.front()));
  }
  if (command.empty()) command.push_back(users_shell());

  JobSpec& spec = options.spec();
  spec.kind = options.no_shell ? JobKind::kDetached : JobKind::kInteractive;
  if (!options.no_shell) spec.command = command.front();
  MUSTER_TRY(complete_request(options, arguments, options.no_shell ? "no-shell" : "interactive"));
  if (!options.no_shell && ::access(spec.work_dir.c_str(), X_OK) != 0) {
    return fail_errno(fmt::format("cannot enter {}", in_quotes(spec.work_dir)),
                      "give --chdir a folder that exists here");
  }
  put_own_commands_first();
  Environment environment = launch::own_environment();
  MUSTER_TRY(set_submission_variables(environment, options));
  set_container_variables(environment, spec);
  MUSTER_TRY(settle_modules(options, environment.entries()));

  Result<wire::Client> client = connect_for(options);
  if (!client) return fail_within(kSallocFailed, client.error());
  MUSTER_ASSIGN(const Submitted submitted, submit(*client, options, kSallocFailed));
  JobWatch watch(*std::move(client), submitted.job, spec.kind);
  MUSTER_ASSIGN(const Job job, await_grant(watch, submitted, options, kSallocFailed));
  inform(options, fmt::format("Granted job allocation {}", job.id));
  if (options.bell && ::isatty(STDOUT_FILENO) != 0) print("\a");
  flush_output();
  if (options.no_shell) return 0;

  set_job_variables(environment, job, submitted.cluster);
  set_training_variables(environment, job, usual_meeting_port(job.id));
  return run_command(watch, options, std::move(command), environment);
}

}  // namespace

int salloc(Arguments arguments) { return conclude(run_salloc(arguments)); }

}  // namespace muster::cli
