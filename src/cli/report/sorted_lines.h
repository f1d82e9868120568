#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::cli {

// Several values to sort by, as bytes that compare in the order wanted.
class OrderKey {
 public:
  void add(std::int64_t number, bool descending = false);
  void add(std::string_view text, bool descending = false);
  void clear() { bytes_.clear(); }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  void invert_from(std::size_t start);

  std::string bytes_;
};

// The lines of a report, packed tightly: a long queue need not be kept in memory in order to be sorted.
class SortedLines {
 public:
  void add(const OrderKey& key, std::string_view line);

  // Lines with equal keys stay in the order that they were added. Valid until the next add().
  [[nodiscard]] std::vector<std::string_view> in_order() const;

 private:
  struct Entry {
    std::size_t start;
    std::uint32_t key_size;
    std::uint32_t line_size;
  };

  std::string bytes_;  // Each key, followed by its line.
  std::vector<Entry> entries_;
};

}  // namespace muster::cli
