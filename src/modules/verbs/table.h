#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "modules/context.h"

namespace muster::modules {

struct Verb {
  std::string_view name;
  std::string_view other_names;  // Between spaces.
  Result<> (*run)(Context&);
  std::string_view arguments;  // For the usage text: "NAME...". A verb with none here warns of any.
  std::string_view help;       // Empty keeps the verb out of the usage text.
};

[[nodiscard]] std::span<const Verb> all_verbs();

// By any of its names; or null.
[[nodiscard]] const Verb* find_verb(std::string_view name);

}  // namespace muster::modules
