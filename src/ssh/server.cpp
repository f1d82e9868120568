#include "ssh/server.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "launch/own_environment.h"
#include "launch/user_programs.h"
#include "ssh/server_variables.h"

namespace muster::ssh {
namespace {

constexpr const char* kHostKeyVariable = "MUSTER_SSH_HOST_KEY";
constexpr const char* kKeysVariable = "MUSTER_SSH_KEYS";

// Only the job's owner can get as far as this server, so the modes of their files do not matter.
constexpr const char* kServerSettings = R"(HostKey {}
AuthorizedKeysFile {} .ssh/authorized_keys
AuthenticationMethods publickey
StrictModes no
UsePAM no
PidFile none
PrintMotd no
PrintLastLog no
LogLevel ERROR
X11Forwarding yes
AcceptEnv LANG LC_* COLORTERM
Subsystem sftp internal-sftp
{}
)";

// Files for sshd, under paths that work for as long as this process lives.
class LentFiles {
 public:
  [[nodiscard]] std::string lend(Fd file) {
    return fmt::format("/proc/{}/fd/{}", ::getpid(), files_.emplace_back(std::move(file)).get());
  }

  // In memory, so that nothing is left behind when the job is killed.
  [[nodiscard]] Result<std::string> add(std::string_view text) {
    Fd file(::memfd_create("muster-ssh", MFD_CLOEXEC));
    if (!file || ::fchmod(file.get(), 0600) != 0) return fail_errno("cannot make a file in memory");
    MUSTER_TRY(write_all(file.get(), text));
    return lend(std::move(file));
  }

 private:
  std::vector<Fd> files_;
};

bool makes_terminals_outside_tty_group() {
  const group* tty = ::getgrnam("tty");
  const Result<launch::Terminal> terminal = launch::make_terminal(::geteuid(), false);
  struct stat about{};
  return tty != nullptr && terminal && ::fstat(terminal->slave.get(), &about) == 0 && about.st_gid != tty->gr_gid;
}

// See port_guard.cpp and tty_group.cpp in programs/.
Result<Environment> server_environment(LentFiles& files) {
  MUSTER_ASSIGN(const std::string programs, program_folder());
  std::vector<std::string> libraries{"muster-ports.so"};
  if (makes_terminals_outside_tty_group()) libraries.emplace_back("muster-tty.so");
  for (std::string& library : libraries) {
    MUSTER_ASSIGN(Fd file, open_file(fmt::format("{}/{}", programs, library), O_RDONLY));
    library = files.lend(std::move(file));
  }
  Environment environment;
  environment.set("LD_PRELOAD", join(libraries, ":"));
  environment.set(kHelperVariable, programs + "/muster-ssh");
  return environment;
}

Result<std::string> find_server() {
  for (const char* path : {"/usr/sbin/sshd", "/usr/local/sbin/sshd", "/sbin/sshd", "/usr/bin/sshd"}) {
    if (::access(path, X_OK) == 0) return path;
  }
  return fail(Errc::kNotFound, fmt::format("OpenSSH's server is not installed on {}", this_host_name()),
              "ask an admin for openssh-server, which need not be running; `muster ssh` works without it");
}

// What PAM gives every login, such as a site's proxy. This sshd may not use PAM.
void add_system_variables(Environment& environment) {
  for (const char* file : {"/etc/environment", "/etc/default/locale"}) {
    const std::string text = read_file(file, limits::kEnvironmentBytes).value_or("");
    for (std::string_view line : split(text, '\n')) {
      line = trim(line);
      if (line.starts_with("export ")) line = trim(*cut(line, ' ').second);
      auto [name, value] = cut(line, '=');
      if (!value || name.empty() || name.starts_with('#') || name.contains(' ')) continue;
      if (value->size() >= 2 && value->front() == value->back() && std::string_view("\"'").contains(value->front()))
        value = value->substr(1, value->size() - 2);
      environment.set(name, *value);
    }
  }
}

Result<Environment> session_environment() {
  Environment environment;
  add_system_variables(environment);
  environment.merge(launch::own_environment().entries());
  for (const char* own : {kHostKeyVariable, kKeysVariable, "PWD", "SLURM_TASK_PID"}) environment.unset(own);
  MUSTER_ASSIGN(const std::string programs, program_folder());
  environment.set("PATH", fmt::format("{}:{}", programs, environment.get("PATH").value_or(launch::kDefaultPath)));
  return environment;
}

std::string set_env_line(std::span<const std::string> variables) {
  std::string line = "SetEnv";
  for (const std::string& variable : variables) {
    line += " \"";
    // The file has no way to write a line's end.
    for (const char c : variable.find_first_of("\r\n") == std::string::npos ? variable : printable(variable)) {
      if (c == '"' || c == '\\') line += '\\';
      line += c;
    }
    line += '"';
  }
  return line;
}

Result<std::string> write_settings(LentFiles& files) {
  const std::string_view keys = environment_value(kKeysVariable).value_or("");
  if (keys.empty() && !path_exists(find_account(::geteuid()).value_or(Account{}).home + "/.ssh/authorized_keys")) {
    return fail(Errc::kDenied, "you have no key on this cluster",
                "log in, run `muster keys add`, and paste your laptop's public key");
  }
  MUSTER_ASSIGN(const std::string host_key, files.add(environment_value(kHostKeyVariable).value_or("")));
  MUSTER_ASSIGN(const std::string authorized, files.add(fmt::format("{}\n", keys)));
  MUSTER_ASSIGN(const Environment session, session_environment());
  return files.add(fmt::format(kServerSettings, host_key, authorized, set_env_line(session.entries())));
}

}  // namespace

Result<int> serve_connection() {
  MUSTER_ASSIGN(const std::string server, find_server());
  LentFiles files;
  MUSTER_ASSIGN(const std::string settings, write_settings(files));
  MUSTER_ASSIGN(const Environment environment, server_environment(files));
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    const int failure = launch::execute({server, "-i", "-e", "-f", settings}, environment);
    (void)write_all(STDERR_FILENO, launch::explain_exec_failure(server, failure) + "\n");
    ::_exit(failure);
  }
  int status = 0;
  if (::waitpid(child, &status, 0) < 0) return fail_errno("cannot wait for sshd");
  return ExitStatus::from_wait_status(status).shell_status();
}

}  // namespace muster::ssh
