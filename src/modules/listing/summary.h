#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"

namespace muster::modules::listing {

// What a search through all modules needs to know of each one's contents.
struct Summary {
  std::string whatis;                   // A zero byte ends each line, since a line may hold newlines.
  std::vector<std::string> properties;  // Their values: "sticky", "gpu".
  std::vector<std::string> extensions;
  std::vector<std::string> module_paths;
  MUSTER_FIELDS(whatis, properties, extensions, module_paths)

  [[nodiscard]] std::vector<std::string_view> whatis_lines() const;

  // The rest of the whatis line that starts with "`key`:", in either case.
  [[nodiscard]] std::string_view whatis_for(std::string_view key) const;
};

}  // namespace muster::modules::listing
