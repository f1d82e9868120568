#pragma once

#include "launch/cpu_binding.h"
#include "supervisor/job_context.h"

namespace muster::supervisor {

// Empty stands for all that the step has.
struct TaskBinding {
  launch::Cpus cpus;
  std::vector<std::uint32_t> gpus;  // By the host's indices.
};

// For each of the step's tasks on this host. `taken` is as in launch::BindingRequest.
[[nodiscard]] Result<std::vector<TaskBinding>> bind_step(const JobContext& context, const Step& step,
                                                         const wire::StartTasks& request, launch::Cpus taken);

// The line for `verbose`; empty if that was not asked for.
[[nodiscard]] std::string describe_binding(const wire::StartTasks& request, const HostShare& share, std::uint32_t rank,
                                           const TaskBinding& binding);

}  // namespace muster::supervisor
