#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster::cli {

// The file of --multi-prog: lines of "RANKS PROGRAM ARGUMENTS...".
class MultiProg {
 public:
  [[nodiscard]] static Result<MultiProg> parse(std::string_view text);

  // From the first line that names the rank, with %t and %o replaced outside single quotes.
  [[nodiscard]] Result<std::vector<std::string>> command_of(std::uint32_t rank) const;

 private:
  struct Range {
    std::uint32_t first{};
    std::uint32_t last{};
  };
  struct Line {
    std::vector<Range> ranks;
    std::string command;
  };

  [[nodiscard]] static Result<Line> parse_line(std::string_view text);

  std::vector<Line> lines_;
};

}  // namespace muster::cli
