#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

// An amount that adds only to its own kind.
template <class Kind>
struct Quantity {
  std::int64_t value{};

  auto operator<=>(const Quantity&) const = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t times) { return {a.value * times}; }
  friend constexpr std::int64_t operator/(Quantity a, Quantity b) { return a.value / b.value; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
};

// Thousandths of a CPU or a device.
using Milli = Quantity<struct MilliKind>;
using Mebibytes = Quantity<struct MebibytesKind>;

inline constexpr Milli kWhole{1000};
[[nodiscard]] constexpr Milli whole(std::int64_t count) { return kWhole * count; }
[[nodiscard]] constexpr std::int64_t count_of(Milli amount) { return (amount.value + kWhole.value - 1) / kWhole.value; }

// "500", "2G", "1.5gb", "4096K": mebibytes unless a unit follows. Rounds up.
[[nodiscard]] Result<Mebibytes> parse_memory(std::string_view text);

// Slurm's spelling: the largest unit that holds the amount in halves, so "1500M", "1.50G", "2G".
[[nodiscard]] std::string format_memory(Mebibytes amount);

}  // namespace muster
