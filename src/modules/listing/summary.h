#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"

namespace muster::modules::listing {

// What the searching verbs need to know of a modulefile's contents.
struct Summary {
  std::vector<std::string> whatis;
  std::string help;
  std::vector<std::string> properties;  // Their values: "sticky", "gpu".
  std::vector<std::string> extensions;
  std::vector<std::string> module_paths;
  std::string fault;  // Why it could not be read to its end.
  MUSTER_FIELDS(whatis, help, properties, extensions, module_paths, fault)

  // The rest of the whatis line that starts with "`key`:", in either case.
  [[nodiscard]] std::string_view whatis_for(std::string_view key) const;
};

}  // namespace muster::modules::listing
