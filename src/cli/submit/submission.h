#pragma once

#include <string_view>

#include "cli/common/command.h"
#include "cli/submit/job_options.h"
#include "wire/client.h"

// The steps from options to a submitted job that sbatch, srun and salloc share.
namespace muster::cli {

// Fills in what the options leave to the circumstances, and prints the remarks on them.
[[nodiscard]] Result<> complete_request(JobOptions& options, Arguments arguments, std::string_view default_name);

// Connects to the controller, checking that it is the one that --clusters names.
[[nodiscard]] Result<wire::Client> connect_for(const JobOptions& options);

// Sends the request and prints its warnings, or its estimate for --test-only. `failed` leads a refusal.
[[nodiscard]] Result<Submitted> submit(wire::Client& client, const JobOptions& options, std::string_view failed);

// A note, unless --quiet was given.
void inform(const JobOptions& options, std::string_view text);

}  // namespace muster::cli
