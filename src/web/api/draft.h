#pragma once

#include <string>
#include <vector>

#include "model/commands.h"
#include "web/api/programs.h"
#include "web/http/json.h"

// From a request's JSON to what sbatch would send, by sbatch's own code.
namespace muster::web::api {

struct Draft {
  Submit submit;
  std::vector<std::string> warnings;
};

// An estimate needs no script.
enum class Purpose : bool { kEstimate, kSubmit };

// `body` is a Submission of src/web/openapi/jobs.yaml.
[[nodiscard]] Result<Draft> draft_from(const Json& body, const std::string& home, Purpose purpose);

// The member "options" of such a body, as words for sbatch.
[[nodiscard]] Result<std::vector<std::string>> option_arguments(const Json& body);

// As if sbatch were run in that shell and folder, with the script on its standard input.
[[nodiscard]] Result<Draft> draft_in(Shell shell, const std::string& folder, std::span<const std::string> arguments,
                                     std::string_view script);

// The options that a submission takes, as GET /job-options lists them.
[[nodiscard]] Json job_options_json();

}  // namespace muster::web::api
