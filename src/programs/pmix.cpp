// muster-pmix: the PMIx server of one step on one host. It runs as the job's owner, among the step's processes.

#include <unistd.h>

#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/version.h"
#include "launch/descriptors.h"
#include "mpi/server.h"
#include "wire/socket.h"

int main() {
  using namespace muster;
  if (!wire::peer_of(STDIN_FILENO)) {
    (void)write_all(
        STDERR_FILENO,
        fmt::format("muster-pmix {}: a step starts this program; run `srun --mpi=pmix PROGRAM`\n", version()));
    return 2;
  }
  // Signals for the step are meant for its tasks, which may need their server while they save their work.
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::_exit(mpi::serve(launch::duplicate(STDIN_FILENO)) ? 0 : 1);  // The library's thread is still running.
}
