#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct lua_State;  // NOLINT(readability-identifier-naming): Lua's own name.

namespace muster::modules::listing {

// What the user is looking for: any of several terms, anywhere in a text, in either case.
class Search {
 public:
  // With `as_patterns` (-r), the terms are Lua patterns.
  [[nodiscard]] static Result<Search> of(std::span<const std::string> terms, bool as_patterns);

  // A search with no terms finds everything.
  [[nodiscard]] bool is_empty() const { return terms_.empty(); }
  [[nodiscard]] bool finds(std::string_view text) const;

 private:
  std::vector<std::string> terms_;
  std::shared_ptr<lua_State> lua_;  // Only for patterns.
};

}  // namespace muster::modules::listing
