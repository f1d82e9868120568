#include "base/index_set.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {

IndexSet::IndexSet(std::vector<std::uint32_t> indices) {
  std::ranges::sort(indices);
  for (const std::uint32_t index : indices) {
    Run* run = runs_.empty() ? nullptr : &runs_.back();
    if (run != nullptr && index == run->last()) continue;
    if (run != nullptr && run->count == 1) run->stride = index - run->first;
    if (run != nullptr && index == run->last() + run->stride) {
      ++run->count;
    } else {
      runs_.push_back({.first = index, .count = 1, .stride = 1});
    }
  }
}

Result<IndexSet> IndexSet::parse(std::string_view text) {
  const auto malformed = [](std::string_view part) {
    return fail(Errc::kBadValue, fmt::format("{} is not an index or a range", in_quotes(part)),
                "write indices such as 0-15, 1,3,5 or 0-100:10");
  };
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.ends_with(',')) text.remove_suffix(1);  // Lists that a loop built end so.
  if (text.empty()) return malformed(text);
  std::vector<std::uint32_t> indices;
  for (const std::string_view part : split(text, ',')) {
    const auto [range, stride_text] = cut(trim(part), ':');
    const auto [first_text, last_text] = cut(range, '-');
    const auto first = parse_unsigned(first_text);
    const auto last = parse_unsigned(last_text.value_or(first_text));
    const auto stride = parse_unsigned(stride_text.value_or("1"), limits::kArrayIndex);
    if (!first || !last || !stride || *first > *last || *stride == 0) return malformed(part);
    if (*last > limits::kArrayIndex || indices.size() + ((*last - *first) / *stride) >= limits::kArrayTasks) {
      return fail(
          Errc::kTooLarge,
          fmt::format("an array may have {} tasks, with indices up to {}", limits::kArrayTasks, limits::kArrayIndex),
          "split it into several arrays, or let each task do more");
    }
    for (std::uint64_t index = *first; index <= *last; index += *stride) {
      indices.push_back(static_cast<std::uint32_t>(index));
    }
  }
  return IndexSet(std::move(indices));
}

std::uint32_t IndexSet::size() const {
  std::uint32_t total = 0;
  for (const Run& run : runs_) total += run.count;
  return total;
}

bool IndexSet::contains(std::uint32_t index) const {
  const auto run = std::ranges::lower_bound(runs_, index, {}, &Run::last);
  return run != runs_.end() && index >= run->first && (index - run->first) % run->stride == 0;
}

std::vector<std::uint32_t> IndexSet::indices() const {
  std::vector<std::uint32_t> all;
  all.reserve(size());
  for (const Run& run : runs_) {
    for (std::uint32_t i = 0; i < run.count; ++i) all.push_back(run.first + (i * run.stride));
  }
  return all;
}

IndexSet IndexSet::intersection(const IndexSet& other) const {
  const bool smaller = size() <= other.size();
  std::vector<std::uint32_t> kept = (smaller ? *this : other).indices();
  std::erase_if(kept, [&](std::uint32_t index) { return !(smaller ? other : *this).contains(index); });
  return IndexSet(std::move(kept));
}

IndexSet IndexSet::without(const IndexSet& other) const {
  if (other.size() == 1) return without(other.front());
  std::vector<std::uint32_t> kept = indices();
  std::erase_if(kept, [&](std::uint32_t index) { return other.contains(index); });
  return IndexSet(std::move(kept));
}

// Tasks leave an array one at a time, so this must not cost the size of the array.
IndexSet IndexSet::without(std::uint32_t index) const {
  IndexSet rest = *this;
  if (!contains(index)) return rest;
  const auto run = std::ranges::lower_bound(rest.runs_, index, {}, &Run::last);
  const std::uint32_t before = (index - run->first) / run->stride;
  const Run after{.first = index + run->stride, .count = run->count - before - 1, .stride = run->stride};
  run->count = before;
  rest.runs_.insert(run + 1, after);
  std::erase_if(rest.runs_, [](const Run& each) { return each.count == 0; });
  return rest;
}

std::string IndexSet::text() const {
  // Slurm spells a stride only for a whole, long array.
  if (runs_.size() == 1 && runs_[0].stride > 1 && size() > 5 && back() - front() > 10) {
    return fmt::format("{}-{}:{}", front(), back(), runs_[0].stride);
  }
  return ranges();
}

std::string IndexSet::ranges() const {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> spans;
  for (const Run& run : runs_) {
    const std::uint32_t width = run.stride == 1 ? run.count : 1;
    for (std::uint32_t first = run.first; first <= run.last(); first += width * run.stride) {
      if (spans.empty() || spans.back().second + 1 != first) spans.emplace_back(first, first);
      spans.back().second = first + width - 1;
    }
  }
  std::string result;
  for (const auto& [first, last] : spans) {
    result += fmt::format("{}{}", result.empty() ? "" : ",", first);
    if (last > first) result += fmt::format("-{}", last);
  }
  return result;
}

bool IndexSet::valid() const {
  std::uint64_t total = 0;
  std::uint64_t next_free = 0;
  for (const Run& run : runs_) {
    if (run.count == 0 || run.stride == 0 || run.stride > limits::kArrayIndex || run.first < next_free) return false;
    next_free = run.first + (std::uint64_t{run.count - 1} * run.stride) + 1;
    total += run.count;
  }
  return total <= limits::kArrayTasks && next_free <= limits::kArrayIndex + 1;
}

}  // namespace muster
