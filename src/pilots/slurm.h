#pragma once

#include "model/job_environment.h"
#include "pilots/provider.h"

// Pilots as jobs of a Slurm site, through its own sbatch, squeue and scancel.
namespace muster::pilots {

// The first folder on PATH whose sbatch is not Muster's.
[[nodiscard]] Result<std::string> find_slurm_commands();

// The rest is here for tests.
[[nodiscard]] std::vector<std::string> sbatch_options(const Requisition& wanted);
[[nodiscard]] std::vector<Sighting> parse_squeue(std::string_view output, std::string_view prefix);

// Takes out whatever describes a job, or sets an option of Slurm's commands.
void remove_slurm_variables(Environment& environment);

}  // namespace muster::pilots
