#pragma once

#include <string>

#include "files/allowed_folders.h"

// Making, moving and deleting. A link is moved or deleted itself, never what it leads to. Paths must be tidy.
namespace muster::files {

[[nodiscard]] Result<> make_folder(const AllowedFolders& allowed, const std::string& path, bool parents);

// Replaces nothing.
[[nodiscard]] Result<> move_entry(const AllowedFolders& allowed, const std::string& from, const std::string& to);

[[nodiscard]] Result<> remove_entry(const AllowedFolders& allowed, const std::string& path, bool recursive);

}  // namespace muster::files
