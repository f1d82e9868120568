#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"

namespace muster::modules {

// Who marked a default. A later one outranks an earlier one.
enum class Mark : std::uint8_t { kNone, kTree, kSite, kUser };

// What rc files say. A rule names a module by its name, its full name or its file.
struct RcRules {
  ByName<std::string> aliases;
  ByName<std::string> symbolic_versions;
  std::vector<std::string> defaults;  // Full names, in the order marked.
  std::set<std::string, std::less<>> hidden;
  std::set<std::string, std::less<>> softly_hidden;  // Left out of listings, but may be the default.
  std::set<std::string, std::less<>> unloadable;
  ByName<std::string> forbidden;  // With the message for each.

  // Adds the rules for names that these have none for.
  void add(const RcRules& weaker);
};

// `name` is the file's folder beneath its root, which "/1.0" and ModulesVersion are relative to.
[[nodiscard]] Result<RcRules> read_rc_file(const std::string& file, std::string_view name,
                                           const Environment& environment);

// Those that exist, strongest first.
[[nodiscard]] std::vector<std::string> user_rc_files(const Environment& environment);
[[nodiscard]] std::vector<std::string> site_rc_files(const Environment& environment);

}  // namespace muster::modules
