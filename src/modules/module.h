#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace muster::modules {

// One modulefile.
struct Module {
  std::string name;     // "GCC", "bio/blast"
  std::string version;  // "8.2.0", "1.15.0/3.7"; empty for a file directly in a MODULEPATH folder.
  std::string file;
  std::string root;  // The MODULEPATH entry that holds it.

  [[nodiscard]] std::string full_name() const { return version.empty() ? name : name + '/' + version; }
  [[nodiscard]] bool is_lua() const { return file.ends_with(".lua"); }
  bool operator==(const Module&) const = default;
};

struct VersionBound {
  std::string version;
  bool inclusive = true;
  bool operator==(const VersionBound&) const = default;
};

// A module as a user or a modulefile asks for it.
struct Request {
  std::string name;                       // "GCC", "GCC/8.2", an alias. With a range, just the name.
  std::optional<VersionBound> lowest{};   // From atleast() and between().
  std::optional<VersionBound> highest{};  // From atmost() and between().
  bool latest = false;                    // The highest version, whichever is the default.

  [[nodiscard]] bool has_range() const { return lowest || highest; }
  [[nodiscard]] bool in_range(std::string_view version) const;
  bool operator==(const Request&) const = default;
};

// Without the spaces, trailing slashes and ".lua" that people type.
[[nodiscard]] Request request_for(std::string_view typed);

// "GCC/8.2", "base (at least 2.0)"
[[nodiscard]] std::string in_words(const Request& request);

// As isloaded(), prereq() and conflict() compare: by name, by full name, or by name and range.
[[nodiscard]] bool satisfies(const Module& module, const Request& request);

// Whether the request gives the first levels of the module's version: f/64 for f/64/1. Enough to unload, or for
// prereq().
[[nodiscard]] bool is_beneath(const Module& module, const Request& request);

}  // namespace muster::modules
