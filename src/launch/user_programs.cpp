#include "launch/user_programs.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "launch/identity.h"

namespace muster::launch {
namespace {

constexpr Seconds kLoginPatience{30};
constexpr Seconds kPrologPatience{600};

std::vector<std::string> places_of(const std::string& program, const Environment& environment) {
  if (program.empty() || program.contains('/')) return {program};
  std::vector<std::string> places;
  for (const std::string_view folder : split(environment.get("PATH").value_or(kDefaultPath), ':')) {
    places.push_back(absolute_path(program, folder.empty() ? "." : folder));
  }
  places.push_back("./" + program);
  return places;
}

struct Captured {
  std::string output;
  ExitStatus exit;
};

// Reads until the child exits, and not until the pipe closes: a start-up file may leave a daemon that holds it.
Result<Captured> collect(pid_t child, int pipe, Seconds patience) {
  constexpr int kGlanceMilliseconds = 5;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Captured captured;
  std::array<char, 4096> block{};
  pollfd wanted{.fd = pipe, .events = POLLIN};
  while (std::chrono::steady_clock::now() < deadline && captured.output.size() <= limits::kEnvironmentBytes) {
    int status = 0;
    const bool exited = ::waitpid(child, &status, WNOHANG) == child;
    ssize_t count = 0;
    while (captured.output.size() <= limits::kEnvironmentBytes &&
           (count = ::read(pipe, block.data(), block.size())) > 0) {
      captured.output.append(block.data(), count);
    }
    captured.exit = ExitStatus::from_wait_status(status);
    if (exited) return captured;
    if (count == 0) wanted.fd = -1;
    ::poll(&wanted, 1, kGlanceMilliseconds);
  }
  ::kill(-child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return fail(Errc::kTooLarge, fmt::format("it ran for over {} s or printed over {} bytes", patience.count(),
                                           limits::kEnvironmentBytes));
}

// Its standard error is the caller's, unless `quietly`.
Result<Captured> capture(const std::vector<std::string>& command, const Environment& environment, Seconds patience,
                         bool quietly) {
  MUSTER_ASSIGN(Pipe pipe, make_pipe(::geteuid()));
  MUSTER_ASSIGN(const Fd null, open_file("/dev/null", O_RDWR));
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    ::setpgid(0, 0);
    ::dup2(null.get(), STDIN_FILENO);
    ::dup2(pipe.writer.get(), STDOUT_FILENO);
    if (quietly) ::dup2(null.get(), STDERR_FILENO);
    const int failure = execute(command, environment);
    (void)write_all(STDERR_FILENO, explain_exec_failure(command.front(), failure) + "\n");
    ::_exit(failure);
  }
  pipe.writer.reset();
  make_non_blocking(pipe.reader.get());
  return collect(child, pipe.reader.get(), patience);
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<std::string> find_program_in(std::string_view folders, std::string_view name) {
  for (const std::string_view folder : split(folders, ':')) {
    if (!folder.starts_with('/')) continue;
    std::string path = absolute_path(name, folder);
    if (::access(path.c_str(), X_OK) == 0 && !path_exists(path + "/.")) return path;  // And no folder.
  }
  return std::nullopt;
}

std::optional<std::string> find_program(std::string_view name) {
  return find_program_in(fmt::format("{}:{}:/usr/sbin:/sbin", environment_value("PATH").value_or(""), kDefaultPath),
                         name);
}

int execute(std::vector<std::string> command, const Environment& environment, std::span<const ResourceLimit> limits) {
  std::vector<std::string> entries = environment.entries();
  const std::vector<char*> variables = pointers_to(entries);
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<std::string> places = places_of(command.front(), environment);
  apply_limits(limits);  // Last, since a small limit on memory could fail the lines above.
  int failure = ENOENT;
  for (const std::string& place : places) {
    ::execve(place.c_str(), arguments.data(), variables.data());
    const int cause = errno;
    // A folder of the PATH that the user cannot enter does not make a missing program a forbidden one.
    if (places.size() == 1 || (cause != ENOENT && path_exists(place))) failure = cause;
  }
  return failure;
}

std::string explain_exec_failure(const std::string& program, int failure) {
  std::string subject = printable(program);
  std::array<char, 256> start{};
  const Result<Fd> file = open_file(program, O_RDONLY | O_NONBLOCK);
  if (failure == ENOENT && file && ::read(file->get(), start.data(), start.size() - 1) > 0) {
    const std::string_view line = cut(start.data(), '\n').first;
    if (line.starts_with("#!")) subject = fmt::format("bad interpreter({})", printable(line.substr(2)));
  }
  return fmt::format("execve(): {}: {}", subject, std::strerror(failure));
}

Environment bare_login_environment(const Account& account) {
  Environment environment;
  environment.set("HOME", account.home);
  environment.set("SHELL", account.shell);
  environment.set("USER", account.name);
  environment.set("LOGNAME", account.name);
  environment.set("PATH", kDefaultPath);
  return environment;
}

Result<> run_login_shell(const Account& account, Environment& environment) {
  // Start-up files may print anything before this line.
  constexpr std::string_view kMarker = "MUSTER-LOGIN-ENVIRONMENT\n";
  const std::string script = fmt::format("/bin/echo {}; /usr/bin/env -0", trim(kMarker));
  // csh takes -l only as its sole option, but every shell reads a script from its input.
  const std::vector<std::string> command{"/bin/sh", "-c", R"(cd; echo "$1" | "$0" -l)", account.shell, script};
  const Result<Captured> shell = capture(command, environment, kLoginPatience, true);
  const std::size_t marker = shell ? shell->output.find(kMarker) : std::string::npos;
  if (marker == std::string::npos) {
    return fail(Errc::kSystem,
                fmt::format("cannot load the login environment from {}: {}", in_quotes(account.shell),
                            shell ? "it ended before showing one" : shell.error().cause),
                "check your shell's start-up files, or submit with --export=ALL");
  }
  std::vector<std::string_view> entries = split(std::string_view(shell->output).substr(marker + kMarker.size()), '\0');
  if (!entries.empty()) entries.pop_back();  // What the shell printed as it logged out.
  environment.merge(std::vector<std::string>(entries.begin(), entries.end()));
  return {};
}

Result<> run_task_prolog(const std::string& program, Environment& environment) {
  const std::string context = fmt::format("the task prolog {} failed", in_quotes(program));
  const Result<Captured> prolog = capture({program}, environment, kPrologPatience, false);
  if (!prolog) return fail_within(context, prolog.error());
  (void)write_all(STDOUT_FILENO, apply_prolog_output(prolog->output, environment));
  if (prolog->exit.succeeded()) return {};
  return fail(Errc::kSystem, fmt::format("{} with status {}", context, prolog->exit.shell_status()));
}

std::string apply_prolog_output(std::string_view output, Environment& environment) {
  std::string printed;
  for (const std::string_view line : split(output, '\n')) {
    const auto [verb, rest] = cut(trim(line), ' ');
    if (!rest) continue;
    if (verb == "print") printed.append(*rest).append("\n");
    if (verb == "unset") environment.unset(trim(*rest));
    if (const auto [name, value] = cut(*rest, '='); verb == "export" && value) environment.set(trim(name), *value);
  }
  return printed;
}

}  // namespace muster::launch
