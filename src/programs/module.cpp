#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/files.h"
#include "modules/command.h"
#include "modules/interpreters/watchdog.h"
#include "modules/recipes/jobs.h"

// muster-module SHELL [--ml] ARGUMENT...: prints the code that the `module` function gives to the shell.
// The shell "text" prints only reports, as they are.
int main(int argc, char** argv) {
  using namespace muster;
  using namespace muster::modules;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty() || words.front().starts_with('-')) {
    (void)write_all(STDERR_FILENO,
                    "usage: muster-module SHELL ARGUMENT...\n"
                    "This is the program behind `module`; source share/muster/init/SHELL to get that.\n");
    return 2;
  }
  if (words.front() == "job-needs") return job_needs(std::span(words).subspan(1));
  if (words.front() == "job-run") return job_run(std::span(words).subspan(1));
  const bool is_text = words.front() == "text";
  const Result<Shell> shell = is_text ? Shell{} : find_shell(words.front());
  if (!shell) {
    (void)write_all(STDERR_FILENO, error_message(shell.error()));
    return 2;
  }

  // What a modulefile's programs print must not reach the shell as code.
  const int out = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (::dup2(STDERR_FILENO, STDOUT_FILENO) < 0) ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  Watchdog::set_last_words(out, is_text ? "" : code_for_status(*shell, false));

  const Outcome outcome = run_command(*shell, std::span(words).subspan(1), Environment::of_this_process());
  (void)write_all(STDERR_FILENO, outcome.messages);
  const Result<> written = write_all(out, is_text ? outcome.output
                                                  : outcome.changes + code_to_print(*shell, outcome.output) +
                                                        code_for_status(*shell, outcome.succeeded));
  return written && outcome.succeeded ? 0 : 1;
}
