#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/device.h"
#include "model/job_spec.h"

namespace muster::containers {

// Of the idle process that holds a container open for its other tasks.
inline constexpr const char* kKeeperName = "muster-keeper";

// What the supervisor tells muster-container, on its command line.
struct Task {
  std::vector<RecordedOption> options;
  std::string runtime;              // The site's choice, if it has made one.
  std::string script;               // A batch script's path.
  std::vector<DeviceInfo> devices;  // Only id, vendor and nodes are carried.
  std::vector<std::string> command;
};

[[nodiscard]] std::vector<std::string> arguments_of(const Task& task);
[[nodiscard]] Result<Task> parse_task(std::span<const std::string> arguments);

// Runs the task's command in its container. It becomes that command, and so returns only with an error, or with the
// exit status for a command that cannot be run.
[[nodiscard]] Result<int> run_task(const Task& task);

}  // namespace muster::containers
