#include "web/http/threads.h"

#include <malloc.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "base/log.h"

namespace muster::web {

void prepare_for_threads() {
  (void)std::signal(SIGPIPE, SIG_IGN);
  ::mallopt(M_ARENA_MAX, 2);  // Otherwise eight for each core, each keeping what it once needed.
}

bool run_detached(std::move_only_function<void()> work) {
  try {
    std::thread(std::move(work)).detach();
    return true;
  } catch (const std::system_error& error) {
    log("a connection is dropped for want of a thread: {}", error.what());
    return false;
  }
}

}  // namespace muster::web
