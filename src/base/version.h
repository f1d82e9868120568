#pragma once

#include <string_view>

namespace muster {

[[nodiscard]] std::string_view version();

// The Slurm release whose commands Muster matches. Tools read it from `sbatch --version`.
inline constexpr std::string_view kSlurmVersion = "22.05.8";

}  // namespace muster
