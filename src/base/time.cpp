#include "base/time.h"

#include <array>
#include <ctime>
#include <optional>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;
constexpr std::int64_t kLongest = limits::kDays * kDay;

std::optional<std::int64_t> seconds_in(std::string_view text) {
  std::int64_t total = 0;
  const auto [days, after_days] = cut(text, '-');
  const std::vector<std::string_view> parts = split(after_days.value_or(text), ':');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  const auto add = [&](std::string_view digits, std::int64_t unit) {
    const auto number = parse_unsigned(digits, kLongest);
    if (number) total += static_cast<std::int64_t>(*number) * unit;
    return number.has_value();
  };
  if (after_days && !add(days, kDay)) return std::nullopt;
  std::int64_t unit = after_days || parts.size() == 3 ? kHour : kMinute;
  for (const std::string_view part : parts) {
    if (!add(part, unit)) return std::nullopt;
    unit /= 60;
  }
  return total <= kLongest ? std::optional(total) : std::nullopt;
}

}  // namespace

TimePoint current_time() { return std::chrono::floor<Milliseconds>(std::chrono::system_clock::now()); }

Result<Seconds> parse_duration(std::string_view text) {
  if (text == "-1" || equals_ignoring_case(text, "unlimited") || equals_ignoring_case(text, "infinite")) {
    return kUnlimited;
  }
  if (const auto seconds = seconds_in(text)) return Seconds{*seconds};
  return fail(Errc::kBadValue, fmt::format("{} is not a length of time", in_quotes(text)),
              "write minutes, HOURS:MM:SS or DAYS-HH:MM:SS, such as 90, 4:00:00 or 2-00:00:00");
}

Result<Seconds> parse_time_limit(std::string_view text) {
  MUSTER_ASSIGN(const Seconds span, parse_duration(text));
  if (span == kUnlimited || span == Seconds{0}) return kUnlimited;
  return std::chrono::ceil<std::chrono::minutes>(span);
}

std::string format_duration(Seconds span) {
  const std::int64_t s = span.count();
  if (s < 0 || s >= kDay) return format_padded_duration(span);
  if (s < kHour) return fmt::format("{}:{:02}", s / kMinute, s % kMinute);
  return fmt::format("{}:{:02}:{:02}", s / kHour, s % kHour / kMinute, s % kMinute);
}

std::string format_padded_duration(Seconds span) {
  if (span == kUnlimited) return "UNLIMITED";
  const std::int64_t s = span.count();
  if (s < 0) return "INVALID";
  std::string clock = fmt::format("{:02}:{:02}:{:02}", s % kDay / kHour, s % kHour / kMinute, s % kMinute);
  return s < kDay ? clock : fmt::format("{}-{}", s / kDay, clock);
}

std::string format_time(TimePoint time, const char* pattern) {
  const std::time_t seconds = std::chrono::floor<Seconds>(time).time_since_epoch().count();
  std::tm parts{};
  if (localtime_r(&seconds, &parts) == nullptr) return "Unknown";
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace muster
