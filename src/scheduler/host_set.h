#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <vector>

namespace muster {

// A host's place in the configuration.
using HostIndex = std::uint32_t;

// One flag for each host. Sets that are combined have the same size.
class HostSet {
 public:
  HostSet() = default;
  explicit HostSet(std::size_t size, bool all = false)
      : size_(size), words_((size + kBits - 1) / kBits, all ? ~Word{} : Word{}) {
    if (all && size % kBits != 0) words_.back() = bit(static_cast<HostIndex>(size)) - 1;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool operator[](HostIndex host) const { return (words_[host / kBits] & bit(host)) != 0; }
  [[nodiscard]] bool any() const {
    return std::ranges::any_of(words_, [](Word word) { return word != 0; });
  }
  bool operator==(const HostSet&) const = default;

  void set(HostIndex host, bool is_in = true) {
    Word& word = words_[host / kBits];
    word = is_in ? word | bit(host) : word & ~bit(host);
  }
  HostSet& operator&=(const HostSet& other) { return combine(other, std::bit_and()); }
  HostSet& operator|=(const HostSet& other) { return combine(other, std::bit_or()); }
  HostSet& operator-=(const HostSet& other) {
    return combine(other, [](Word own, Word others) { return own & ~others; });
  }

  // Ascending, and no more than the first `most`.
  [[nodiscard]] std::vector<HostIndex> list(std::size_t most = SIZE_MAX) const {
    std::vector<HostIndex> hosts;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (Word left = words_[i]; left != 0; left &= left - 1) {
        if (hosts.size() == most) return hosts;
        hosts.push_back(static_cast<HostIndex>((i * kBits) + std::countr_zero(left)));
      }
    }
    return hosts;
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::size_t kBits = 64;

  static Word bit(HostIndex host) { return Word{1} << (host % kBits); }

  HostSet& combine(const HostSet& other, auto operation) {
    std::ranges::transform(words_, other.words_, words_.begin(), operation);
    return *this;
  }

  std::size_t size_ = 0;
  std::vector<Word> words_;
};

}  // namespace muster
