#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "base/time.h"

namespace muster::faults {

// The only source of chance in a run. Compilers order a call's arguments and an operator's operands as they like, so
// throw at most once among them, or a number will give another run in another build.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  // Not the standard distributions, whose results are left to each library.
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(bits_() % bound); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  Milliseconds between(Milliseconds least, Milliseconds most) {
    return least + Milliseconds(below((most - least).count() + 1));
  }

  // As often near a hundredth of `most` as near a tenth or the whole, since races are found at every scale.
  Milliseconds up_to(Milliseconds most) { return between({}, most / (1 << (2 * below(5)))); }

  auto& pick(auto& range) { return *std::next(std::begin(range), below(std::size(range))); }

 private:
  std::mt19937_64 bits_;
};

}  // namespace muster::faults
