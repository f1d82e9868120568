#include "base/shipped_file.h"

#include <fmt/core.h>

#include "base/files.h"

namespace muster {

// The build and the archive have bin/ beside share/; the package has lib/muster/bin/.
Result<std::string> shipped_file(std::string_view name) {
  MUSTER_ASSIGN(const std::string programs, program_folder());
  const std::string relative = fmt::format("share/muster/{}", name);
  for (const std::string& prefix : {parent_of(programs), parent_of(parent_of(parent_of(programs)))}) {
    if (std::string path = absolute_path(relative, prefix); path_exists(path)) return path;
  }
  return fail(Errc::kNotFound, relative + " is missing from Muster's files", "install Muster again");
}

}  // namespace muster
