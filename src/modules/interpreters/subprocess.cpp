#include "modules/interpreters/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::modules {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

ExportedEnvironment::ExportedEnvironment(const ByName<std::string>& variables) : outer_(environ) {
  for (const auto& [name, value] : variables) entries_.push_back(fmt::format("{}={}", name, value));
  pointers_ = null_terminated(entries_);
  environ = pointers_.data();
}

ExportedEnvironment::~ExportedEnvironment() { environ = outer_; }

Result<ProgramOutput> output_of(std::vector<std::string> command, const ByName<std::string>& variables) {
  constexpr std::size_t kLargestOutput = 16 << 20;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  const Fd reader(ends[0]);
  Fd writer(ends[1]);

  const ExportedEnvironment exported(variables);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      ::posix_spawnp(&child, command[0].c_str(), &actions, nullptr, null_terminated(command).data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  writer.reset();
  errno = failure;
  if (failure != 0) return fail_errno(fmt::format("cannot run {}", in_quotes(command[0])));

  Result<std::string> text = read_all(reader.get(), kLargestOutput, "the output of a program");
  if (!text) ::kill(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  if (!text) return std::unexpected(text.error());
  return ProgramOutput{.text = *std::move(text), .succeeded = status == 0};
}

}  // namespace muster::modules
