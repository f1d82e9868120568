#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster {

// A set of array task indices, kept as evenly spaced runs so that a large array costs a few bytes.
class IndexSet {
 public:
  IndexSet() = default;
  explicit IndexSet(std::uint32_t index) : runs_{{.first = index, .count = 1, .stride = 1}} {}
  explicit IndexSet(std::vector<std::uint32_t> indices);

  // "1-3,10,20-30:5". A set over the array limits is refused before it is built.
  [[nodiscard]] static Result<IndexSet> parse(std::string_view text);

  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] std::uint32_t size() const;
  [[nodiscard]] std::uint32_t front() const { return runs_.front().first; }
  [[nodiscard]] std::uint32_t back() const { return runs_.back().last(); }
  [[nodiscard]] bool contains(std::uint32_t index) const;
  [[nodiscard]] std::vector<std::uint32_t> indices() const;
  [[nodiscard]] IndexSet intersection(const IndexSet& other) const;
  [[nodiscard]] IndexSet without(const IndexSet& other) const;

  // "1-3,7" or "0-100:10", as squeue shows it.
  [[nodiscard]] std::string text() const;

  // The same, but never with a stride.
  [[nodiscard]] std::string ranges() const;

  // Whether decoded bytes gave ordered runs within the limits.
  [[nodiscard]] bool valid() const;
  bool operator==(const IndexSet& other) const { return indices() == other.indices(); }
  MUSTER_FIELDS(runs_)

 private:
  struct Run {
    std::uint32_t first{};
    std::uint32_t count{};
    std::uint32_t stride{};
    [[nodiscard]] std::uint32_t last() const { return first + ((count - 1) * stride); }
    MUSTER_FIELDS(first, count, stride)
  };

  [[nodiscard]] IndexSet without(std::uint32_t index) const;

  std::vector<Run> runs_;
};

}  // namespace muster
