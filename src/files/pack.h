#pragma once

#include <string>

#include "base/fd.h"
#include "files/content.h"

namespace muster::files {

// Writes a zip as it reads, with everything under `name`. Links are stored, not followed. What cannot be read is
// listed in a file of the zip, since by then the reply has begun.
[[nodiscard]] Result<> pack_folder(const Fd& folder, const std::string& name, const Sink& sink);

}  // namespace muster::files
