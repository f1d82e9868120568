#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <iterator>
#include <vector>

namespace muster {

// An ordered set of small values, kept in short sorted arrays. Among a million, std::set takes several times their
// memory, and misses the processor's cache at each level of its tree. Any change invalidates all iterators.
template <class Value, std::size_t kChunkSize = std::bit_floor(1024 / sizeof(Value))>
class ChunkedSet {
  struct Chunk {
    Value last;  // So that a search need not fetch the values of the chunks that it passes.
    std::vector<Value> values;
  };

 public:
  class Iterator {
   public:
    using value_type = Value;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Chunk* chunk, std::size_t index) : chunk_(chunk), index_(index) {}

    const Value& operator*() const { return chunk_->values[index_]; }
    const Value* operator->() const { return &**this; }
    bool operator==(const Iterator&) const = default;

    Iterator& operator++() {
      if (++index_ == chunk_->values.size()) *this = {chunk_ + 1, 0};
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }

   private:
    const Chunk* chunk_{};
    std::size_t index_{};
  };

  [[nodiscard]] Iterator begin() const { return {chunks_.data(), 0}; }
  [[nodiscard]] Iterator end() const { return {chunks_.data() + chunks_.size(), 0}; }
  [[nodiscard]] bool empty() const { return chunks_.empty(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  bool operator==(const ChunkedSet& other) const { return std::ranges::equal(*this, other); }

  [[nodiscard]] Iterator lower_bound(const Value& value) const {
    const std::size_t place = chunk_for(value);
    if (place == chunks_.size()) return end();
    const std::vector<Value>& values = chunks_[place].values;
    return {&chunks_[place], static_cast<std::size_t>(first_from(values, value) - values.begin())};
  }

  [[nodiscard]] Iterator upper_bound(const Value& value) const {
    Iterator at = lower_bound(value);
    return at != end() && !(value < *at) ? ++at : at;
  }

  void insert(const Value& value) {
    if (empty() || chunks_.back().last < value) return append(value);
    std::size_t place = chunk_for(value);
    if (chunks_[place].values.size() == kChunkSize) {
      split(place);
      if (chunks_[place].last < value) ++place;
    }
    std::vector<Value>& values = chunks_[place].values;
    const auto at = first_from(values, value);
    if (!(value < *at)) return;
    values.insert(at, value);
    ++size_;
  }

  void erase(const Value& value) {
    const std::size_t place = chunk_for(value);
    if (place == chunks_.size()) return;
    std::vector<Value>& values = chunks_[place].values;
    const auto at = first_from(values, value);
    if (value < *at) return;
    values.erase(at);
    --size_;
    if (values.empty()) {
      chunks_.erase(chunks_.begin() + place);
      return;
    }
    chunks_[place].last = values.back();
    if (values.size() * 4 <= values.capacity()) values.shrink_to_fit();
  }

 private:
  [[nodiscard]] static auto first_from(const std::vector<Value>& values, const Value& value) {
    return std::ranges::partition_point(values, [&](const Value& each) { return each < value; });
  }

  [[nodiscard]] std::size_t chunk_for(const Value& value) const {
    return std::ranges::partition_point(chunks_, [&](const Chunk& each) { return each.last < value; }) -
           chunks_.begin();
  }

  // Values that come in order leave full chunks.
  void append(const Value& value) {
    if (empty() || chunks_.back().values.size() == kChunkSize) chunks_.push_back({.last = value});
    chunks_.back().values.push_back(chunks_.back().last = value);
    ++size_;
  }

  void split(std::size_t place) {
    std::vector<Value>& lower = chunks_[place].values;
    Chunk upper{.last = lower.back(), .values = {lower.begin() + kChunkSize / 2, lower.end()}};
    lower.resize(kChunkSize / 2);
    chunks_[place].last = lower.back();
    chunks_.insert(chunks_.begin() + place + 1, std::move(upper));
  }

  std::vector<Chunk> chunks_;  // None is empty.
  std::size_t size_ = 0;
};

}  // namespace muster
