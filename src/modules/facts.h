#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "modules/catalogue.h"
#include "modules/environment.h"
#include "modules/module.h"

namespace muster::modules {

enum class Relation : std::uint8_t {
  kLoad,
  kTryLoad,
  kAlwaysLoad,
  kLoadAny,
  kDependsOn,
  kDependsOnAny,
  kPrereq,
  kPrereqAny,
  kConflict,
  kUnload,
};

struct Edge {
  Relation relation{};
  std::vector<Request> targets;  // Exactly one, except for the k...Any relations, where they are the alternatives.
  int line = 0;
  bool operator==(const Edge&) const = default;
};

struct Property {
  std::string name;   // "lmod"
  std::string value;  // "sticky"
  bool operator==(const Property&) const = default;
};

// What a modulefile says, in the order it says it.
struct Facts {
  std::vector<std::string> whatis;
  std::string help;
  std::string refusal;  // From LmodError(): why it would not load as things are.
  std::vector<Property> properties;
  std::vector<std::string> extensions;  // "numpy/1.17.3"
  std::vector<std::string> families;
  std::vector<Edge> edges;
  ByName<std::string> variables;            // From setenv and pushenv.
  ByName<std::vector<std::string>> paths;   // The entries added to each path, except MODULEPATH.
  std::vector<std::string> module_paths;    // The entries added to MODULEPATH.
  std::vector<std::string> appended_paths;  // Those of them that go to its end.
  std::vector<std::string> files_read;      // Other files that it read, ran, listed or tested for, present or not.
  std::vector<std::string> variables_read;  // The caller's variables that it looked at, set or not.
};

// What mode() tells the modulefile.
enum class ReadAs : std::uint8_t { kLoad, kSpider };

// Runs a modulefile as if nothing were loaded, and without effects: it starts no program, writes no file, prints
// nothing and loads no other module. `environment` is what it sees; `catalogue` answers isAvail() and inherit().
// An error gives the file and line, and leaves in `so_far` what the file had said and looked at by then.
[[nodiscard]] Result<Facts> read_facts(const Module& module, const Environment& environment, Catalogue& catalogue,
                                       ReadAs mode = ReadAs::kLoad, Facts* so_far = nullptr);

// The same as if the others of `company` were loaded.
[[nodiscard]] Result<Facts> read_facts_among(std::span<const Module> company, const Module& module,
                                             const Environment& environment, Catalogue& catalogue);

}  // namespace muster::modules
