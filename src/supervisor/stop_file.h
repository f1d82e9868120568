#pragma once

#include <string>

#include "model/orders.h"

// The file that MUSTER_STOP_FILE names, from which a job learns why it is being stopped and how long it has.
namespace muster::supervisor {

struct StopNews {
  StopCause cause{};
  bool foretold{};  // Then TERM comes at the deadline. Otherwise it comes now, and KILL at the deadline.
  Seconds left{};
  std::string detail;
};

// Lines that are both a shell's assignments and TOML. Empty for a cause of which the job is not told.
[[nodiscard]] std::string format_stop_file(const StopNews& news, TimePoint now);

// Whole or not at all. A full disk is no reason to hold the signal back, so a failure is passed over.
void write_stop_file(const std::string& path, const StopNews& news);

}  // namespace muster::supervisor
