#include "launch/process.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include <fmt/core.h>

#include "base/files.h"
#include "base/shipped_file.h"
#include "base/text.h"
#include "launch/user_programs.h"

namespace muster::launch {
namespace {

// What a child tells its parent: a stream's digit with the file attached, or one of these and a problem.
constexpr char kProblem = '!';
constexpr char kHostFault = '#';

void tell(wire::FrameStream& parent, std::string_view news, Fd attached = {}) {
  parent.queue(news, std::move(attached));
  (void)parent.write_some();
}

void complain(const Environment& environment, std::string_view text) {
  (void)write_all(STDERR_FILENO, job_message(environment.get("SLURMD_NODENAME").value_or(""), text));
}

// Comes before anything is opened as the user, who could otherwise reach the daemon's files through /dev/fd.
Result<> take_descriptors(const ProcessSpec& spec, int parent) {
  MUSTER_ASSIGN(Fd null, open_file("/dev/null", O_RDWR));
  for (int stream = 0; const Redirection& redirection : spec.streams) {
    ::dup2(redirection.fd >= 0 ? redirection.fd : null.get(), stream++);
  }
  null.reset();
  std::vector<int> kept{parent};
  if (spec.barrier) kept.insert(kept.end(), {spec.barrier->reader.get(), spec.barrier->writer.get()});
  close_all_except(std::move(kept));
  if (spec.controls_terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  return {};
}

Result<> open_files(const ProcessSpec& spec, wire::FrameStream& parent) {
  const auto& [input, output, error] = spec.streams;
  Fd file;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    const Redirection& redirection = spec.streams[stream];
    if (redirection.path.empty()) continue;
    if (!file || error.path != output.path) {
      MUSTER_ASSIGN(file, open_output(redirection.path, !spec.append));
    }
    if (redirection.fd < 0) ::dup2(file.get(), stream);
    tell(parent, std::string(1, static_cast<char>('0' + stream)), duplicate(file.get()));
  }
  if (!input.path.empty()) {
    MUSTER_ASSIGN(file, open_file(input.path, O_RDONLY | O_NOCTTY));
    ::dup2(file.get(), STDIN_FILENO);
  }
  return {};
}

Result<> prepare(const ProcessSpec& spec, const Identity& identity, wire::FrameStream& parent) {
  MUSTER_TRY(take_descriptors(spec, parent.fd()));
  MUSTER_TRY(become(identity));
  if (!spec.cpus.empty()) MUSTER_TRY(run_only_on(spec.cpus));
  ::umask(spec.umask);
  MUSTER_TRY(open_files(spec, parent));
  if (spec.barrier) {
    ::close(spec.barrier->writer.get());
    (void)read_all(spec.barrier->reader.get(), 0, "the barrier");
  }
  return {};
}

void enter_work_dir(const std::string& folder, Environment& environment) {
  environment.set("PWD", folder);
  if (::chdir(folder.c_str()) == 0) return;
  complain(environment,
           fmt::format("couldn't chdir to {}: {}: going to /tmp instead", in_quotes(folder), std::strerror(errno)));
  environment.set("PWD", ::chdir("/tmp") == 0 ? "/tmp" : "/");
}

// Beside Slurm, users put PREFIX/lib/muster/bin before Slurm's commands, so this host's folder takes that place.
std::string with_tools(std::string_view path, std::string_view tools_folder) {
  std::string own(path);
  const std::vector<std::string_view> folders = split(path, ':');
  if (std::ranges::count(folders, tools_folder) > 0) return own;
  for (const std::string_view folder : folders) {
    if (!folder.ends_with("/lib/muster/bin")) continue;
    if (find_program_in(folder, "muster")) return own;
    return own.replace(folder.data() - path.data(), folder.size(), tools_folder);
  }
  const bool has_tools = find_program_in(path, "muster") && find_program_in(path, "srun");
  return has_tools ? own : fmt::format("{}:{}", path, tools_folder);
}

// The submitter's variables say where Muster is on the submitter's host, which may be another prefix than here. This
// runs as the user, in the child: root may not see the user's folders, and a mount may hang.
void find_own_installation(const std::string& tools_folder, Environment& environment) {
  const bool is_spelled_out = fmt::format(",{}", environment.get("SLURM_EXPORT_ENV").value_or("")).contains(",PATH=");
  if (const auto path = environment.get("PATH"); path && !is_spelled_out)
    environment.set("PATH", with_tools(*path, tools_folder));

  const auto is_lost = [&](std::string_view variable, std::string_view ending) {
    const std::string file(environment.get(variable).value_or(""));
    return file.ends_with(ending) && !path_exists(file);
  };
  if (is_lost("MUSTER_MODULE_CMD", "/bin/muster-module"))
    environment.set("MUSTER_MODULE_CMD", tools_folder + "/muster-module");
  if (!is_lost("BASH_ENV", "/share/muster/module/scripts.bash")) return;
  if (const Result<std::string> own = shipped_file("module/scripts.bash")) environment.set("BASH_ENV", *own);
}

void complete_environment(ProcessSpec& spec, const Identity& identity) {
  Environment& environment = spec.environment;
  if (spec.load_login_environment) {
    Environment login = bare_login_environment(identity.account);
    if (const Result<> loaded = run_login_shell(identity.account, login); !loaded) {
      complain(environment, describe(loaded.error()));
    }
    login.set("PATH", fmt::format("{}:{}", spec.tools_folder, login.get("PATH").value_or(kDefaultPath)));
    login.merge(environment.entries());
    environment = std::move(login);
  }
  environment.set("SLURM_TASK_PID", fmt::format("{}", ::getpid()));
  enter_work_dir(spec.work_dir, environment);
  if (!spec.tools_folder.empty()) find_own_installation(spec.tools_folder, environment);
}

[[noreturn]] void run_child(ProcessSpec& spec, const Identity& identity, const ProcessSet& set,
                            wire::FrameStream parent) {
  if (const Result<> entered = set.enter(); !entered) {
    tell(parent, kHostFault + explain_unconfined(describe(entered.error())));
    ::_exit(1);
  }
  if (const Result<> prepared = prepare(spec, identity, parent); !prepared) {
    const std::string problem = describe(prepared.error());
    if (!spec.streams[STDERR_FILENO].path.empty()) complain(spec.environment, problem);
    tell(parent, kProblem + problem);
    ::_exit(1);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  complete_environment(spec, identity);
  Environment& environment = spec.environment;
  if (!spec.prolog.empty()) {
    if (const Result<> ran = run_task_prolog(spec.prolog, environment); !ran) {
      complain(environment, describe(ran.error()));
      ::_exit(1);
    }
  }
  const int failure = execute(spec.command, environment, spec.limits);
  complain(environment, explain_exec_failure(spec.command.front(), failure));
  ::_exit(failure);
}

}  // namespace

Result<Process> Process::start(ProcessSpec spec, const Identity& identity, ProcessSet& set) {
  if (spec.command.empty()) return fail(Errc::kBadValue, "there is no program to run");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(Errc::kBusy, fmt::format("cannot make a socket: {}", std::strerror(errno)));
  }
  Fd ours(ends[0]);
  Fd theirs(ends[1]);

  // The child keeps signals blocked until it has opened its files, so that even a job that is stopped at once has
  // an output that says why.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const Result<pid_t> pid = set.fork();
  if (pid == 0) run_child(spec, identity, set, wire::FrameStream(std::move(theirs)));
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  if (!pid) return std::unexpected(pid.error());
  return Process(*pid, std::move(ours));
}

int Process::file(int stream) {
  if (!files_.at(stream)) read_news();
  return files_.at(stream).get();
}

const std::string& Process::problem() {
  read_news();
  return problem_;
}

void Process::read_news() {
  // One read stops at each attached file, and there are at most two of those and a problem.
  for (int reads = 0; reads < 3 && news_.read_some(); ++reads) {
    while (const auto news = news_.next().value_or(std::nullopt)) {
      if (news->starts_with(kHostFault)) host_at_fault_ = true;
      if (news->starts_with(kProblem) || news->starts_with(kHostFault)) problem_ = news->substr(1);
      if (news == "1") files_[STDOUT_FILENO] = news_.take_descriptor();
      if (news == "2") files_[STDERR_FILENO] = news_.take_descriptor();
    }
  }
}

std::string explain_unconfined(std::string_view cause) { return fmt::format("it cannot be confined: {}", cause); }

std::string job_message(std::string_view host, std::string_view text) {
  return fmt::format("muster-{}: error: {}\n", host, printable(text));
}

}  // namespace muster::launch
