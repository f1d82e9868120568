#pragma once

#include "faults/dice.h"
#include "model/commands.h"
#include "model/config.h"
#include "wire/messages.h"

// The cluster of a run, and what its users ask of it.
namespace muster::faults {

inline constexpr Uid kAlice = 61'001;
inline constexpr Uid kBob = 61'002;
inline constexpr std::uint32_t kTasksPerArray = 4;

[[nodiscard]] Result<Config> random_cluster(Dice& dice);

// One that the cluster can run. It may depend on the earlier job, if there is one.
[[nodiscard]] Submit random_job(Dice& dice, std::optional<JobId> earlier);

[[nodiscard]] Submit random_allocation(Dice& dice);

// One that is over a limit, or asks for what the cluster lacks.
[[nodiscard]] Submit random_bad_job(Dice& dice);

// One that only an admin or an agent may make.
[[nodiscard]] wire::RequestBody random_privileged_request(Dice& dice);

// Starts only once every host is back and has all its CPUs and GPUs free.
[[nodiscard]] Submit job_for_whole_cluster(const Config& config);

}  // namespace muster::faults
