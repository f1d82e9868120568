#include "base/in_words.h"

#include <algorithm>
#include <array>

namespace muster {
namespace {

using Unit = std::pair<std::int64_t, std::string_view>;

constexpr auto kSpokenUnits = std::to_array<Unit>({{86'400, "day"}, {3600, "hour"}, {60, "minute"}, {1, "second"}});

std::string whole_units(std::int64_t seconds, const Unit& unit) { return counted(seconds / unit.first, unit.second); }

}  // namespace

std::string in_words(Seconds span) {
  // Past a few minutes, seconds are only noise.
  std::int64_t left = (span > Seconds{120} ? Seconds(std::chrono::round<std::chrono::minutes>(span)) : span).count();
  const auto* unit =
      std::ranges::find_if(kSpokenUnits, [&](const Unit& each) { return left >= each.first || each.first == 1; });
  std::string text = whole_units(left, *unit);
  left %= unit->first;
  ++unit;
  if (unit != kSpokenUnits.end() && left >= unit->first) text += " " + whole_units(left, *unit);
  return text;
}

}  // namespace muster
