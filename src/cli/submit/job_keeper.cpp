#include "cli/submit/job_keeper.h"

#include <malloc.h>
#include <sys/eventfd.h>

#include <csignal>

namespace muster::cli {

JobKeeper::JobKeeper(JobWatch& watch) : stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) return;         // With no descriptor to spare, the step cannot start either.
  ::mallopt(M_ARENA_MAX, 1);  // Making the thread an arena would take longer than all that it does.
  // The thread is born with every signal blocked, which leaves them all to the step.
  sigset_t all;
  sigset_t earlier;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &earlier);
  thread_ = std::thread([&watch, stop = stop_.get()] { (void)watch.await(Milestone::kStopping, {.fd = stop}); });
  ::pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

JobKeeper::~JobKeeper() {
  if (!thread_.joinable()) return;
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

}  // namespace muster::cli
