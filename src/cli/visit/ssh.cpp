#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/visit/session.h"
#include "cli/visit/ssh_names.h"
#include "model/job_environment.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

constexpr std::string_view kSshSummary =
    "Runs a shell or a command inside a running job of yours, with its limits, devices and environment.\n"
    "JOB is an id or a name; without one, or of several with that name, it is the newest.\n"
    "As with ssh, the words of the command are joined and given to your shell, and 255 means that it could not run.";

struct SshSettings {
  std::string job;
  std::vector<std::string> command;
  std::string host;
  bool terminal{};
  bool no_terminal{};
  bool choose{};
  bool proxy{};
  bool help{};
};

Result<> set_ssh_host(SshSettings& settings, std::string_view value) {
  settings.host = value;
  return {};
}

constexpr auto kSshOptions = std::to_array<Option<SshSettings>>({
    {{"host", 'w', "HOST", "enter on this host of the job, and not on its first"}, set_ssh_host},
    {{"tty", 't', "", "give the command a terminal"}, turn_on<&SshSettings::terminal>},
    {{"no-tty", 'T', "", "give the shell none"}, turn_on<&SshSettings::no_terminal>},
    {{"choose", 0, "", "only make this the job that plain `ssh HOST` enters"}, turn_on<&SshSettings::choose>},
    {{"proxy", 0, "", "carry an ssh connection to JOB.CLUSTER, as `muster ssh-config` has ssh do"},
     turn_on<&SshSettings::proxy>},
    {kHelpFlag, turn_on<&SshSettings::help>},
});

Result<std::vector<std::string>> apply_leading_flags(Arguments arguments, SshSettings& settings) {
  MUSTER_ASSIGN(CommandLine line, parse_command_line(arguments, flags_of(kSshOptions), Operands::kEndFlags));
  for (const FlagUse& use : line.flags) MUSTER_TRY(kSshOptions.at(use.index).apply(settings, use.value.value_or("")));
  return std::move(line.operands);
}

// Flags may stand on either side of the job. The "--" is needed only where there is no job, so that rsync can call
// this.
Result<SshSettings> read_ssh_arguments(Arguments arguments) {
  SshSettings settings;
  MUSTER_ASSIGN(const std::vector<std::string> rest, apply_leading_flags(arguments, settings));
  if (rest.empty() || (rest.size() < arguments.size() && arguments[arguments.size() - rest.size() - 1] == "--")) {
    settings.command = rest;
  } else if (settings.job = rest.front(); settings.job.empty()) {
    return fail(Errc::kBadValue, "the job's name is empty", "check the variable that holds it");
  } else {
    MUSTER_ASSIGN(settings.command, apply_leading_flags(std::span(rest).subspan(1), settings));
  }
  if (settings.terminal && settings.no_terminal)
    return fail(Errc::kBadValue, "--tty and --no-tty contradict each other", "leave one out");
  if ((settings.choose || settings.proxy) && (!settings.command.empty() || settings.choose == settings.proxy))
    return fail(Errc::kBadValue, "--choose and --proxy each take a job and nothing else", "leave the rest out");
  return settings;
}

// The job's variables, less those that describe the session from which it was submitted.
Inheritance with_this_session(Inheritance inheritance) {
  constexpr std::array kOfSession{"SSH_CLIENT",
                                  "SSH_CONNECTION",
                                  "SSH_TTY",
                                  "SSH_AUTH_SOCK",
                                  "DISPLAY",
                                  "TMUX",
                                  "TMUX_PANE",
                                  "STY",
                                  "XDG_RUNTIME_DIR",
                                  "XDG_SESSION_ID",
                                  "DBUS_SESSION_BUS_ADDRESS",
                                  "COLUMNS",
                                  "LINES"};
  // salloc and srun keep their environment to themselves.
  if (inheritance.environment.empty()) inheritance = {.load_login_environment = true, .umask = 022};
  Environment environment(inheritance.environment.unpack());
  for (const char* name : kOfSession) environment.unset(name);
  for (const char* name : {"TERM", "COLORTERM"}) {
    const std::optional<std::string_view> value = environment_value(name);
    value ? environment.set(name, *value) : environment.unset(name);
  }
  inheritance.environment = environment.entries();
  return inheritance;
}

Result<ExitStatus> run_shell(const SshSettings& settings) {
  MUSTER_ASSIGN(Entrance entrance,
                ask_to_enter({.job = settings.job, .host = settings.host, .kind = VisitKind::kShell}));
  if (entrance.other_jobs > 0)
    note(fmt::format("entering {}, the newest of {}", job_in_words(entrance.job),
                     counted(entrance.other_jobs + 1, "job")));
  VisitPlan plan{.request = {.kind = VisitKind::kShell,
                             .command = join(settings.command, " "),
                             .inheritance = with_this_session(std::move(entrance.inheritance)),
                             .recipe = std::move(entrance.recipe)}};
  if (settings.terminal || (settings.command.empty() && !settings.no_terminal && window_size())) {
    plan.request.terminal = window_size().value_or(wire::WindowSize{.rows = 24, .columns = 80});
    plan.raw = true;
  }
  return run_visit(entrance, plan);
}

Result<ExitStatus> carry_ssh(const SshSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
  MUSTER_ASSIGN(Entrance entrance, client.call(EnterJob{.job = job_in_ssh_name(settings.job, status.cluster),
                                                        .host = settings.host,
                                                        .kind = VisitKind::kSshServer}));
  return run_visit(entrance,
                   {.request = {.kind = VisitKind::kSshServer, .host_key = entrance.host_key, .keys = entrance.keys}});
}

Result<ExitStatus> choose_for_logins(const SshSettings& settings) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const Entrance chosen, client.call(ChooseJob{settings.job}));
  print(fmt::format("ssh to {} now enters {}.\n", hostlist_of(chosen.job.allocation), job_in_words(chosen.job)));
  return ExitStatus{};
}

}  // namespace

int ssh(Arguments arguments) {
  const Result<SshSettings> settings = read_ssh_arguments(arguments);
  if (!settings) return report(settings.error(), kVisitFailed);
  if (settings->help) {
    print(format_help("muster ssh [OPTION]... [JOB] [-- COMMAND]", kSshSummary, flags_of(kSshOptions)));
    return 0;
  }
  const auto enter = settings->proxy ? carry_ssh : run_shell;
  const Result<ExitStatus> exit = settings->choose ? choose_for_logins(*settings) : enter(*settings);
  return exit ? exit->shell_status() : report(exit.error(), kVisitFailed);
}

}  // namespace muster::cli
