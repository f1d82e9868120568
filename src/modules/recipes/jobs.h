#pragma once

#include <span>
#include <string>

// The two halves of `sbatch --modules`. Each returns the program's exit status.
namespace muster::modules {

// At submission: prints NAME=value lines about the recipe, an empty line, and its text. Changes nothing.
[[nodiscard]] int job_needs(std::span<const std::string> arguments);

// In the job: restores the recipe in MUSTER_RECIPE_TEXT and becomes the command after "--". Returns only on failure.
[[nodiscard]] int job_run(std::span<const std::string> arguments);

}  // namespace muster::modules
