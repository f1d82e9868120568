#pragma once

#include "files/allowed_folders.h"
#include "files/messages.h"

namespace muster::files {

// One page, with folders first. Memory follows the page's end, not the size of the folder.
[[nodiscard]] Result<Listing> list(const AllowedFolders& allowed, const std::string& path, const List& request);

}  // namespace muster::files
