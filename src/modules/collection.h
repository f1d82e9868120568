#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/session.h"
#include "modules/state.h"

namespace muster::modules {

// What `module save` keeps.
struct Collection {
  std::vector<std::string> module_path;
  std::vector<Loaded> modules;
  ByName<std::vector<std::string>> notes;
  ByName<std::string> relations;  // For each name, a digest of what its file said about other modules.
  bool is_lmods = false;          // Lmod does not say which modules added which folders.
};

// The user's own and those that Lmod saved, for this LMOD_SYSTEM_NAME, sorted.
[[nodiscard]] std::vector<std::string> collection_names(const Environment& environment);

// The files that hold a collection of this name. The first is the one to use.
[[nodiscard]] std::vector<std::string> collection_files(const Environment& environment, std::string_view name);

[[nodiscard]] Result<Collection> read_collection(const std::string& file);
[[nodiscard]] Result<> save_collection(const Session& session, std::string_view name);

// Replaces all that is loaded with the modules saved and no others, unless a file now asks for different ones.
// A module loaded by its bare name follows the default unless `pin_versions`.
[[nodiscard]] Result<> restore_collection(Session& session, const Collection& collection, bool pin_versions);

}  // namespace muster::modules
