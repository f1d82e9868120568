#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/common/flags.h"
#include "cli/submit/option_setters.h"

// The one table of sbatch, srun and salloc. It feeds flags, #SBATCH lines, input variables and --help.
namespace muster::cli {

// Who takes an option. srun either asks for a job of its own, or runs a step in one that exists.
using Takers = std::uint8_t;
inline constexpr Takers kSbatch = 1;
inline constexpr Takers kSalloc = 2;
inline constexpr Takers kSrunJob = 4;
inline constexpr Takers kSrunStep = 8;

enum class Support : std::uint8_t {
  kWorks,
  kRecorded,  // Kept with the job, with a warning that it has no effect.
  kRefused,
};

struct JobOption {
  Flag flag;
  Takers takers{};
  // Input variables, the strongest last. "*_QOS" stands for SBATCH_QOS, SALLOC_QOS and srun's SLURM_QOS. A full name
  // belongs to the command with that prefix, or with a leading "+" to all three.
  std::string_view variables;
  Setter set{};  // Null if there is nothing to set.
  Support support{};
  std::string_view harmless;  // Values of a recorded option that ask for what happens anyway.
  std::string_view remedy;    // For a refused option.
};

// What one command takes. An option with an old spelling has two flags.
struct CommandOptions {
  std::vector<Flag> flags;
  std::vector<const JobOption*> rows;  // Of each flag.
};

[[nodiscard]] CommandOptions options_of(Submitter submitter);

// The names under which a command looks for the option in its environment.
[[nodiscard]] std::vector<std::string> variables_of(const JobOption& option, Submitter submitter);

}  // namespace muster::cli
