#pragma once

#include "model/job_environment.h"

// The variables by which a distributed training's processes find each other. Each is a default: the user's own wins.
namespace muster {

// Below the ports that the kernel hands out, and torchrun's usual ones.
inline constexpr std::uint16_t kFirstMeetingPort = 25'000;
inline constexpr std::uint16_t kMeetingPorts = 4000;

// The first that the job's host tries.
[[nodiscard]] std::uint16_t usual_meeting_port(JobId job);

// For a batch script or salloc's command, which stand for the first host of the job.
void set_training_variables(Environment& environment, const Job& job, std::uint16_t port);

// For a task. `own_gpus` is how many it has to itself; 0 if it shares those of its host.
void set_training_variables(Environment& environment, const Step& step, TaskPlace place, std::size_t own_gpus,
                            std::uint16_t port);

// Call it first. `torchrun --standalone` would otherwise wait for the step's other copies, which run by themselves too.
void mind_standalone_torchrun(Environment& environment, std::span<const std::string> command);

// srun --torch: what torchrun would give a worker.
void set_worker_variables(Environment& environment, const Step& step, TaskPlace place);

}  // namespace muster
