// muster-files: does one request of the portal's on a user's files, as that user, on a login host or inside a job.
// A mount that hangs so stalls only that request, and archives are parsed apart from the user's terminals.

#include "base/files.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include <fmt/core.h>

#include "base/version.h"
#include "files/service.h"

int main(int argc, char**) {
  using namespace muster;
  if (argc > 1 || ::isatty(STDIN_FILENO) != 0) {
    (void)write_all(STDERR_FILENO,
                    fmt::format("muster-files {}: the portal starts this program; see `muster web`\n", version()));
    return 2;
  }
  // When the browser leaves, what was begun is still finished or tidied away.
  for (const int signal : {SIGPIPE, SIGHUP, SIGXFSZ}) (void)std::signal(signal, SIG_IGN);
  // An archive chooses the size of its own index and dictionary, and libarchive has no limit on either.
  constexpr rlimit kMemory{.rlim_cur = rlim_t{1} << 30, .rlim_max = rlim_t{1} << 30};
  ::setrlimit(RLIMIT_DATA, &kMemory);
  const Result<> served = files::serve(STDIN_FILENO, STDOUT_FILENO);
  if (!served) (void)write_all(STDERR_FILENO, describe(served.error()) + '\n');
  return served ? 0 : 1;
}
