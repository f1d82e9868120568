#pragma once

#include <thread>

#include "base/fd.h"
#include "cli/submit/job_watch.h"

namespace muster::cli {

// While it exists, a thread of its own uses the watch to claim the job again from each restarted controller.
class JobKeeper {
 public:
  explicit JobKeeper(JobWatch& watch);
  JobKeeper(const JobKeeper&) = delete;
  JobKeeper& operator=(const JobKeeper&) = delete;
  ~JobKeeper();

 private:
  Fd stop_;
  std::thread thread_;
};

}  // namespace muster::cli
