#include <malloc.h>
#include <unistd.h>

#include <cstring>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/version.h"
#include "supervisor/service.h"

// Each job has one on each of its hosts. The argument, JOB.ATTEMPT, is only for `ps` to show.
int main(int argc, char** argv) {
  using namespace muster;
  if (argc != 2 || std::string_view(argv[1]).starts_with('-') || !supervisor::was_started_by_agent()) {
    (void)write_all(STDERR_FILENO, fmt::format("muster-supervisor {}: musterd starts this program to run jobs; "
                                               "to start a cluster, run `muster up`\n",
                                               version()));
    return 2;
  }
  // Each piece of a step's output would otherwise get its memory from the kernel afresh.
  ::mallopt(M_MMAP_THRESHOLD, limits::kMebibyte);
  ::mallopt(M_TRIM_THRESHOLD, 4 * limits::kMebibyte);
  return supervisor::serve_agent({argv[1], std::strlen(argv[1])}) ? 0 : 1;
}
