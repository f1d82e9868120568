#include "base/units.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

std::optional<double> mebibytes_in(std::string_view unit) {
  if (unit.empty()) return 1;
  const std::string lower = to_lower(unit);
  const std::size_t power = std::string_view("kmgtp").find(lower.front());
  const std::string rest = lower.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return std::ldexp(1, 10 * (static_cast<int>(power) - 1));
}

}  // namespace

Result<Mebibytes> parse_memory(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::optional<double> unit = mebibytes_in(trim(text.substr(digits.size())));
  double number = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number, std::chars_format::fixed);
  if (!unit || problem != std::errc{} || end != digits.end()) {
    return fail(Errc::kBadValue, fmt::format("{} is not an amount of memory", quoted(text)),
                "write a number and a unit, such as 500M or 1.5G");
  }
  const double amount = std::ceil(number * *unit);
  if (amount > static_cast<double>(limits::kMemoryMebibytes)) {
    return fail(Errc::kTooLarge, fmt::format("{} is more memory than any host has", quoted(text)),
                "check the unit: K, M, G or T");
  }
  return Mebibytes{static_cast<std::int64_t>(amount)};
}

std::string format_memory(Mebibytes amount) {
  if (amount.value == 0) return "0";
  std::int64_t value = amount.value;
  std::string_view units = "MGTP";
  while (units.size() > 1 && value >= 1024 && value % 512 == 0) {
    units.remove_prefix(1);
    if (value % 1024 != 0) return fmt::format("{}.50{}", value / 1024, units.front());
    value /= 1024;
  }
  return fmt::format("{}{}", value, units.front());
}

}  // namespace muster
