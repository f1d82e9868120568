#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "cli/step/run_step.h"
#include "wire/step_messages.h"

namespace muster::cli {

// What srun's options come to, for one step.
struct StepPlan {
  wire::StartTasks request;                                                // Without its commands.
  std::vector<std::vector<wire::Command>> commands;                        // For each host.
  std::array<int, 3> streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};  // srun's ends.
  std::vector<Fd> files;                                                   // Those of them that it opened.
};

[[nodiscard]] Result<StepPlan> plan_step(const StepCreated& created, const StepOptions& options);

// Reads the value of --input, --output or --error. One file for all tasks is srun's to open: the route is then
// kSrun, with the pattern.
[[nodiscard]] wire::Route parse_route(std::string_view text, std::uint32_t tasks);

}  // namespace muster::cli
