#include "base/units.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

std::optional<std::uint64_t> kibibytes_in(std::string_view unit) {
  if (unit.empty()) return 1024;
  const std::string lower = to_lower(unit);
  const std::size_t power = std::string_view("kmgtp").find(lower.front());
  const std::string rest = lower.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return std::uint64_t{1} << (10 * power);
}

// 0.DIGITS of the unit, rounded up. Whole numbers are exact, and spare every command the loading of libm.
std::uint64_t fraction_of(std::uint64_t unit, std::string_view digits) {
  std::uint64_t amount = 0;
  for (; !digits.empty(); digits.remove_suffix(1)) amount = (amount + (unit * (digits.back() - '0')) + 9) / 10;
  return amount;
}

}  // namespace

Result<Mebibytes> parse_memory(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto unit = kibibytes_in(trim(text.substr(number.size())));
  if (!unit || std::ranges::none_of(number, is_digit) || std::ranges::count(number, '.') > 1) {
    return fail(Errc::kBadValue, fmt::format("{} is not an amount of memory", in_quotes(text)),
                "write a number and a unit, such as 500M or 1.5G");
  }
  constexpr std::uint64_t kMostKibibytes = limits::kMemoryMebibytes * 1024;
  const auto [digits, decimals] = cut(number, '.');
  const auto units = parse_unsigned(digits.empty() ? "0" : digits, kMostKibibytes / *unit);
  const std::uint64_t kibibytes = (units.value_or(0) * *unit) + fraction_of(*unit, decimals.value_or(""));
  if (!units || kibibytes > kMostKibibytes) {
    return fail(Errc::kTooLarge, fmt::format("{} is more memory than any host has", in_quotes(text)),
                "check the unit: K, M, G or T");
  }
  return Mebibytes{static_cast<std::int64_t>((kibibytes + 1023) / 1024)};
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
