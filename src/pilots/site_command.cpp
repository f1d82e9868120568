#include "pilots/site_command.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "launch/user_programs.h"

namespace muster::pilots {
namespace {

constexpr std::size_t kSiteOutputBytes = 64 * limits::kMebibyte;

Result<std::string> contents_of(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), kSiteOutputBytes, "the output of the site's command");
}

std::string as_one_line(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text.substr(0, limits::kLabelBytes), '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return join(lines, " ");
}

}  // namespace

// Its streams go to files in memory: a pipe would have to be drained, and what a wrapper leaves running holds it open.
Result<std::string> run_site_command(std::vector<std::string> command, const Environment& environment) {
  const Fd output(::memfd_create("output", MFD_CLOEXEC));
  const Fd complaints(::memfd_create("complaints", MFD_CLOEXEC));
  const pid_t child = output && complaints ? ::fork() : -1;
  if (child < 0) return fail_errno("cannot start " + in_quotes(command.front()));
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // Or one that hangs would outlive a controller that crashes.
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(complaints.get(), STDERR_FILENO);
    (void)write_all(STDERR_FILENO,
                    launch::explain_exec_failure(command.front(), launch::execute(command, environment)));
    ::_exit(127);
  }
  int status = 0;
  if (::waitpid(child, &status, 0) != child) return fail_errno("cannot wait for " + in_quotes(command.front()));
  if (status == 0) return contents_of(output);
  std::string said = as_one_line(contents_of(complaints).value_or(""));
  if (said.empty()) said = as_one_line(contents_of(output).value_or(""));
  if (said.empty()) said = fmt::format("{} failed, and did not say why", base_name(command.front()));
  return fail(Errc::kDenied, std::move(said));
}

}  // namespace muster::pilots
