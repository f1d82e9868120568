#pragma once

#include <string_view>

#include "cli/submit/job_options.h"
#include "model/job_environment.h"

// What a job takes over from the shell that asks for it.
namespace muster::cli {

struct Exported {
  Environment environment;
  bool wants_login{};  // The caller's variables were left behind, and a login's should take their place.
};

// Applies the value of --export. The variables that lead to the cluster and describe a job are always kept.
[[nodiscard]] Result<Exported> apply_export(std::string_view list, const Environment& caller);

// Sets SLURM_SUBMIT_DIR and the variables that hand options on to srun.
[[nodiscard]] Result<> set_submission_variables(Environment& environment, const JobOptions& options);

[[nodiscard]] Result<Inheritance> capture_inheritance(const JobOptions& options);

}  // namespace muster::cli
