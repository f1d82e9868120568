#include "cli/report/sorted_lines.h"

#include <algorithm>

namespace muster::cli {

void OrderKey::add(std::int64_t number, bool descending) {
  const std::size_t start = bytes_.size();
  const std::uint64_t biased = static_cast<std::uint64_t>(number) ^ (std::uint64_t{1} << 63);  // Negatives first.
  for (int shift = 56; shift >= 0; shift -= 8) bytes_ += static_cast<char>(biased >> shift);
  if (descending) invert_from(start);
}

void OrderKey::add(std::string_view text, bool descending) {
  const std::size_t start = bytes_.size();
  bytes_ += text;
  bytes_ += '\0';  // So that "a" is settled against "ab" before the next value is looked at.
  if (descending) invert_from(start);
}

void OrderKey::invert_from(std::size_t start) {
  for (std::size_t i = start; i < bytes_.size(); ++i) bytes_[i] = static_cast<char>(~bytes_[i]);
}

void SortedLines::add(const OrderKey& key, std::string_view line) {
  // Memory costs only once it is touched, and each growth touches as much again as there is.
  constexpr std::size_t kGrowth = 8;
  if (const std::size_t needed = bytes_.size() + key.bytes().size() + line.size(); needed > bytes_.capacity()) {
    bytes_.reserve(needed * kGrowth);
  }
  entries_.push_back(
      {bytes_.size(), static_cast<std::uint32_t>(key.bytes().size()), static_cast<std::uint32_t>(line.size())});
  bytes_ += key.bytes();
  bytes_ += line;
}

std::vector<std::string_view> SortedLines::in_order() const {
  const std::string_view bytes = bytes_;
  std::vector<Entry> sorted = entries_;
  std::ranges::stable_sort(sorted, {}, [&](const Entry& entry) { return bytes.substr(entry.start, entry.key_size); });
  std::vector<std::string_view> lines;
  lines.reserve(sorted.size());
  for (const Entry& entry : sorted) lines.push_back(bytes.substr(entry.start + entry.key_size, entry.line_size));
  return lines;
}

}  // namespace muster::cli
