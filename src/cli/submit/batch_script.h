#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/submit/option_reader.h"

namespace muster::cli {

struct BatchScript {
  std::string text;
  std::vector<Directive> directives;
  std::vector<std::string> remarks;
  std::string foreign_directive;  // A warning of lines meant for another scheduler, if there are any.
};

// Checks a script as it was saved, and finds its #SBATCH lines. `path` is empty if it came from no file.
[[nodiscard]] Result<BatchScript> parse_batch_script(std::string bytes, std::string_view path = {});

// The script that runs the command of --wrap.
[[nodiscard]] BatchScript wrap_command(std::string_view command);

}  // namespace muster::cli
