#include "fitness/program.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "base/time.h"
#include "launch/descriptors.h"
#include "launch/user_programs.h"

namespace muster::fitness {
namespace {

constexpr std::size_t kOutputBytes = 65'536;
constexpr std::size_t kComplaintBytes = 300;

Result<pid_t> spawn(std::vector<std::string>& command, int output) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  pid_t pid = 0;
  const int problem =
      ::posix_spawn(&pid, command.front().c_str(), &files, nullptr, launch::pointers_to(command).data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (problem == 0) return pid;
  errno = problem;
  return fail_errno("cannot run " + in_quotes(command.front()),
                    "check that it is there and executable, and that a script starts with #! and has Unix line ends");
}

// Returns false at the pipe's end.
bool read_block(int pipe, Milliseconds patience, std::string& output) {
  pollfd wanted{.fd = pipe, .events = POLLIN};
  if (::poll(&wanted, 1, static_cast<int>(patience.count())) <= 0) return true;
  std::array<char, kOutputBytes> block;  // NOLINT(*-member-init): read fills it.
  const ssize_t count = ::read(pipe, block.data(), block.size());
  if (count > 0) output.append(block.data(), count);
  if (output.size() > kOutputBytes) output.erase(0, output.size() - kOutputBytes);
  return count != 0;
}

}  // namespace

std::string ProgramEnd::complaint() const {
  const std::string_view text = trim(output);
  const std::string_view line = trim(text.substr(text.rfind('\n') + 1)).substr(0, kComplaintBytes);
  return line.empty() ? failure : fmt::format("{} ({})", line, failure);
}

Result<ProgramEnd> run_program(std::vector<std::string> command) {
  MUSTER_ASSIGN(launch::Pipe pipe, launch::make_pipe(::geteuid()));
  MUSTER_ASSIGN(const pid_t pid, spawn(command, pipe.writer.get()));
  pipe.writer.reset();

  ProgramEnd end;
  int status = 0;
  for (bool open = true; ::waitpid(pid, &status, open ? WNOHANG : 0) == 0;) {
    open = read_block(pipe.reader.get(), Milliseconds{100}, end.output);
  }
  (void)read_block(pipe.reader.get(), Milliseconds{0}, end.output);
  if (WIFSIGNALED(status)) {
    end.failure = fmt::format("signal {}", WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    end.failure = fmt::format("exit status {}", WEXITSTATUS(status));
  }
  return end;
}

}  // namespace muster::fitness
