#pragma once

#include "files/allowed_folders.h"
#include "files/messages.h"

namespace muster::files {

// Makes a new folder of a zip or tar, whole or not at all; nothing that exists is changed. If all of the archive is
// in one folder, that is the new one.
[[nodiscard]] Result<Unpacked> unpack(const AllowedFolders& allowed, const std::string& path, const Unpack& request);

}  // namespace muster::files
