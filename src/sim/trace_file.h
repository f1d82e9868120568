#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace muster::sim {

struct TraceFile {
  std::string name;  // For messages.
  std::string text;  // UTF-8 with LF, however it was saved.

  // Calls `take` with each line that is not blank, trimmed. Its error is given the file's name and the line's number.
  [[nodiscard]] Result<> for_each_line(const auto& take) const {
    std::size_t number = 0;
    for (std::optional<std::string_view> rest = text; rest;) {
      const auto [line, after] = cut(*rest, '\n');
      rest = after;
      ++number;
      if (trim(line).empty()) continue;
      if (Result<> taken = take(trim(line)); !taken)
        return fail_within(name + ": line " + std::to_string(number), std::move(taken).error());
    }
    return {};
  }
};

// Unpacks the bytes if they are gzipped.
[[nodiscard]] Result<TraceFile> decode_trace(std::string name, std::string bytes);

// "-" is standard input.
[[nodiscard]] Result<TraceFile> read_trace(const std::string& path);

}  // namespace muster::sim
