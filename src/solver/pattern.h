#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster::solver {

// A version without its toolchain or variant: "3.1.3" of "3.1.3-GCC-8.2.0", "1.15.0" of "1.15.0/3.7".
[[nodiscard]] std::string_view release_of(std::string_view version);

// Compares only as many parts as `bound` has, so 10.0.130 is equivalent to the bounds 10 and 10.0.
[[nodiscard]] std::weak_ordering compare_to_bound(std::string_view version, std::string_view bound);

// An empty bound is no bound.
struct Span {
  std::string lowest;
  std::string highest;
  bool above = false;  // Whether `lowest` itself is left out.
  bool below = false;

  [[nodiscard]] bool contains(std::string_view version) const;
};

// "10.0", "3.3:3.7", "11:" or ":9"
[[nodiscard]] Result<Span> parse_span(std::string_view text);

// Some versions of one name.
struct Pattern {
  std::string name;
  std::vector<Span> spans{};  // Alternatives; none means any version.
  std::vector<std::string> except{};

  [[nodiscard]] bool limits_versions() const { return !spans.empty() || !except.empty(); }
  [[nodiscard]] bool allows(std::string_view version) const;
};

// "CUDA", "Python@2.7,3.3:3.7" or "OpenMPI>=3,<5,!=3.1.3"
[[nodiscard]] Result<Pattern> parse_pattern(std::string_view text);

// "Python 2.7 or 3.3 to 3.7"
[[nodiscard]] std::string in_words(const Pattern& pattern);
[[nodiscard]] std::string in_words(const Span& span);

}  // namespace muster::solver
