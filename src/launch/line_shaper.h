#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace muster::launch {

// Prepares one task's stream for mixing with others: in whole lines, each behind the task's label.
class LineShaper {
 public:
  // A longer line is passed on in pieces.
  static constexpr std::size_t kLongestLine = 65'536;

  LineShaper(std::string label, bool whole_lines) : label_(std::move(label)), whole_lines_(whole_lines) {}

  // These return what may be written now.
  [[nodiscard]] std::string feed(std::string_view bytes);
  [[nodiscard]] std::string finish();

 private:
  [[nodiscard]] std::string release(std::size_t count);

  std::string label_;
  bool whole_lines_;
  std::string held_;
  bool within_line_ = false;
};

// " 3: ", as wide as the step's last rank.
[[nodiscard]] std::string task_label(std::uint32_t rank, std::uint32_t tasks);

}  // namespace muster::launch
