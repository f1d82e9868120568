#pragma once

#include <string>

#include "model/job.h"

namespace muster::supervisor {

// Where tmux and screen keep their sockets in this job. In their usual place, they would find the server of the user's
// other job on the host, and run in that job.
class SocketFolder {
 public:
  // Makes it at the first call. Empty if that fails.
  [[nodiscard]] std::string path(const Job& job);
  void remove();

 private:
  std::string path_;
};

}  // namespace muster::supervisor
