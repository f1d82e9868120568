#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace muster::cli {

struct Pair {
  Pair(std::string_view name, std::string_view text) : key(name), value(text) {}
  Pair(std::string_view name, std::integral auto number) : key(name), value(std::to_string(number)) {}

  std::string_view key;
  std::string value;
};

// One of scontrol's answers: lines of Key=value, indented after the first, or all on one line.
class Record {
 public:
  explicit Record(bool one_line) : one_line_(one_line) {}

  Record& line(std::initializer_list<Pair> pairs, std::size_t extra_indent = 0);
  Record& line_if_set(std::string_view key, std::string_view value);

  // With the blank line that separates records.
  [[nodiscard]] std::string text() const { return text_ + (one_line_ ? "\n" : "\n\n"); }

 private:
  bool one_line_;
  std::string text_;
};

}  // namespace muster::cli
