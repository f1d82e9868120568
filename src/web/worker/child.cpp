#include "web/worker/child.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "launch/user_programs.h"

namespace muster::web {
namespace {

constexpr std::size_t kMostOutputBytes = 16 << 20;
constexpr Milliseconds kHangUpPatience{1000};

const rlimit& first_descriptor_limit() {
  static const rlimit first = [] {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return first;
}

std::vector<std::string> environment_with(std::vector<std::string> variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string start = std::string(cut(*entry, '=').first) + '=';
    if (std::ranges::none_of(variables, [&](const std::string& given) { return given.starts_with(start); }))
      variables.emplace_back(*entry);
  }
  return variables;
}

// Between fork() and exec, so it takes no lock and no memory.
void settle_in(int channel, int errors, const rlimit& descriptors) {
  ::setsid();
  if (channel == errors) ::ioctl(channel, TIOCSCTTY, 0);
  ::dup2(channel, STDIN_FILENO);
  ::dup2(channel, STDOUT_FILENO);
  ::dup2(errors, STDERR_FILENO);
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  for (int signal = 1; signal < NSIG; ++signal) (void)std::signal(signal, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

Result<pid_t> spawn(const Command& command, int channel, int errors) {
  MUSTER_ASSIGN(const std::string tools, program_folder());
  std::vector<std::string> words = command.words;
  words.front() = absolute_path(words.front(), tools);
  if (::access(words.front().c_str(), X_OK) != 0) return fail_errno("cannot run " + in_quotes(words.front()));
  if (!command.folder.empty() && ::access((command.folder + "/.").c_str(), X_OK) != 0)
    return fail_errno("cannot enter " + in_quotes(command.folder));
  std::vector<std::string> variables = environment_with(command.variables);
  const std::vector<char*> arguments = launch::pointers_to(words);
  const std::vector<char*> environment = launch::pointers_to(variables);
  const rlimit& descriptors = first_descriptor_limit();

  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot start a process");
  if (pid > 0) return pid;
  settle_in(channel, errors, descriptors);
  if (command.folder.empty() || ::chdir(command.folder.c_str()) == 0)
    ::execve(arguments.front(), arguments.data(), environment.data());
  ::_exit(127);
}

// Writes and reads at once, since a program may do either first.
Result<std::string> converse(Stream& stream, std::string_view input, Milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    if (!input.empty()) input.remove_prefix(stream.write_some(input).value_or(input.size()));
    if (input.empty()) ::shutdown(stream.output_fd(), SHUT_WR);
    if (!stream.take_in().value_or(false)) return std::string(stream.unread());
    if (stream.unread().size() > kMostOutputBytes) return fail(Errc::kTooLarge, "it has written over 16 MiB");
    std::array watched{
        pollfd{.fd = stream.input_fd(), .events = input.empty() ? short{POLLIN} : short{POLLIN | POLLOUT}}};
    const auto left = std::chrono::ceil<Milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0 || !wait_for_any(watched, left)) return fail(Errc::kUnreachable, "it took too long");
  }
}

}  // namespace

Result<Child> Child::start(const Command& command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  Fd errors(::memfd_create("stderr", MFD_CLOEXEC));
  if (!errors) return fail_errno("cannot make a file in memory");
  MUSTER_ASSIGN(const pid_t pid, spawn(command, theirs.get(), errors.get()));
  return Child(pid, std::move(ours), std::move(errors));
}

Result<Child> Child::start_on_terminal(const Command& command, std::uint16_t rows, std::uint16_t columns) {
  MUSTER_ASSIGN(launch::Terminal terminal, launch::make_terminal(::geteuid(), false));
  launch::resize_terminal(terminal.master.get(), rows, columns);
  MUSTER_ASSIGN(const pid_t pid, spawn(command, terminal.slave.get(), terminal.slave.get()));
  return Child(pid, std::move(terminal.master), Fd());
}

Child::Child(Child&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), channel_(std::move(other.channel_)), errors_(std::move(other.errors_)) {}

// wait() leaves it unreaped, so until here its id cannot be another's.
Child::~Child() {
  if (pid_ == 0) return;
  channel_.reset();
  ::kill(-pid_, SIGHUP);
  if (!wait(kHangUpPatience)) {
    ::kill(-pid_, SIGKILL);
    ::kill(pid_, SIGKILL);  // In case it has yet to make its session.
  }
  ::waitpid(pid_, nullptr, 0);
}

std::string Child::complaint() const {
  std::array<char, 4096> start{};
  const ssize_t count = ::pread(errors_.get(), start.data(), start.size(), 0);
  return std::string(trim({start.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}));
}

std::optional<int> Child::wait(Milliseconds patience) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (Milliseconds rest{1};; rest = std::min(2 * rest, Milliseconds{50})) {
    siginfo_t end{};
    ::waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_pid != 0) return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(rest);
  }
}

Result<Finished> run_command(const Command& command, std::string_view input, Milliseconds patience) {
  MUSTER_ASSIGN(Child child, Child::start(command));
  Stream stream(child.take_channel());
  Result<std::string> output = converse(stream, input, patience);
  if (!output) return fail_within(command.words.front(), std::move(output).error());
  const std::optional<int> status = child.wait(patience);
  if (!status) return fail(Errc::kUnreachable, command.words.front() + ": it took too long");
  return Finished{.status = *status, .output = *std::move(output), .complaint = child.complaint()};
}

void raise_descriptor_limit() {
  const rlim_t most = first_descriptor_limit().rlim_max;
  const rlimit raised{.rlim_cur = most, .rlim_max = most};
  ::setrlimit(RLIMIT_NOFILE, &raised);
}

}  // namespace muster::web
