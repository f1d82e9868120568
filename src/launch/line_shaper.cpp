#include "launch/line_shaper.h"

#include <fmt/core.h>

namespace muster::launch {

std::string LineShaper::feed(std::string_view bytes) {
  if (!whole_lines_ && label_.empty()) return std::string(bytes);
  held_ += bytes;
  const std::size_t complete = held_.rfind('\n') + 1;
  return release(whole_lines_ && held_.size() - complete < kLongestLine ? complete : held_.size());
}

std::string LineShaper::finish() {
  const bool unfinished = within_line_ || !held_.empty();
  if (unfinished && !label_.empty()) held_ += '\n';
  return release(held_.size());
}

std::string LineShaper::release(std::size_t count) {
  std::string shaped;
  std::string_view rest = std::string_view(held_).substr(0, count);
  while (!rest.empty()) {
    const std::size_t end = label_.empty() ? std::string_view::npos : rest.find('\n');
    const std::string_view piece = rest.substr(0, end == std::string_view::npos ? end : end + 1);
    if (!within_line_) shaped += label_;
    shaped += piece;
    within_line_ = !piece.ends_with('\n');
    rest.remove_prefix(piece.size());
  }
  held_.erase(0, count);
  return shaped;
}

std::string task_label(std::uint32_t rank, std::uint32_t tasks) {
  return fmt::format("{:{}}: ", rank, fmt::formatted_size("{}", tasks - 1));
}

}  // namespace muster::launch
