#include <array>
#include <ctime>
#include <optional>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"

namespace muster {
namespace {

struct Named {
  std::string_view name;
  int value;
};

constexpr std::array kUnits{Named{"seconds", 1}, Named{"minutes", 60}, Named{"hours", 3600}, Named{"days", 86'400},
                            Named{"weeks", 604'800}};
constexpr std::array kHours{Named{"midnight", 0}, Named{"elevenses", 11}, Named{"noon", 12}, Named{"fika", 15},
                            Named{"teatime", 16}};
constexpr std::array kDays{Named{"today", 0}, Named{"tomorrow", 1}};

// "+90", "-2days": any start of a unit's name will do.
std::optional<Seconds> parse_offset(std::string_view text) {
  if (text.empty()) return Seconds{0};
  if (text.front() != '+' && text.front() != '-') return std::nullopt;
  const std::string_view digits = text.substr(1, text.find_first_not_of("0123456789", 1) - 1);
  const std::string_view unit_name = trim(text.substr(1 + digits.size()));
  for (const Named& unit : kUnits) {
    if (!unit.name.starts_with(unit_name)) continue;
    const auto count = parse_unsigned(digits, limits::kDays * 86'400 / unit.value);
    if (!count) return std::nullopt;
    return Seconds{static_cast<std::int64_t>(*count) * unit.value * (text.front() == '-' ? -1 : 1)};
  }
  return std::nullopt;
}

// Reads a date, a time of day or both, in either order, over today's date.
class CalendarReader {
 public:
  CalendarReader(std::string_view text, TimePoint now, Tense tense) : rest_(text), now_(now), tense_(tense) {
    const std::time_t seconds = std::chrono::floor<Seconds>(now).time_since_epoch().count();
    localtime_r(&seconds, &parts_);
    parts_.tm_hour = parts_.tm_min = parts_.tm_sec = 0;
  }

  std::optional<TimePoint> read() {
    while (!rest_.empty()) {
      if (!read_part()) return std::nullopt;
      while (skip(" ") || skip("-") || (rest_.size() > 1 && is_digit(rest_[1]) && skip("t"))) {
      }
    }
    if (!has_date_ && !has_clock_) return std::nullopt;
    if (!has_date_ && tense_ == Tense::kFuture && instant() <= now_) ++parts_.tm_mday;
    return instant();
  }

 private:
  bool read_part() {
    for (const Named& day : kDays) {
      if (!skip(day.name)) continue;
      parts_.tm_mday += day.value;
      return !std::exchange(has_date_, true);
    }
    for (const Named& hour : kHours) {
      if (skip(hour.name)) return set_clock(hour.value, 0, 0);
    }
    const std::size_t width = rest_.find_first_not_of("0123456789");
    const std::string_view after = width == std::string_view::npos ? "" : rest_.substr(width);
    if (after.starts_with(':') || trim(after).starts_with("am") || trim(after).starts_with("pm")) return read_clock();
    const bool year_first =
        width == 4 && after.starts_with('-') && after.find_first_not_of("0123456789", 1) == after.find('-', 1);
    return year_first ? read_iso_date() : read_american_date();
  }

  bool read_clock() {
    int hour = number(2);
    const int minute = skip(":") ? number(2) : 0;
    const int second = skip(":") ? number(2) : 0;
    rest_ = trim(rest_);
    const bool afternoon = skip("pm");
    if (afternoon || skip("am")) {
      if (hour < 0 || hour > 12) return false;
      hour = (hour % 12) + (afternoon ? 12 : 0);
    }
    return set_clock(hour, minute, second);
  }

  bool read_iso_date() {
    const int year = number(4);
    const int month = skip("-") ? number(2) : -1;
    return skip("-") && set_date(year, month, number(2));
  }

  // MMDD[YY], MM/DD[/YY] or MM.DD[.YY]
  bool read_american_date() {
    const int month = number(2);
    const bool separated = skip("/") || skip(".");
    const int day = number(2);
    const bool has_year = separated ? skip("/") || skip(".") : !rest_.empty() && is_digit(rest_.front());
    if (has_year) {
      const int year = number(4);
      return year >= 0 && set_date(year < 100 ? year + 2000 : year, month, day);
    }
    int year = parts_.tm_year + 1900;
    if (tense_ == Tense::kFuture && std::pair(month - 1, day) < std::pair(parts_.tm_mon, parts_.tm_mday)) ++year;
    if (tense_ == Tense::kPast && month - 1 > parts_.tm_mon) --year;
    return set_date(year, month, day);
  }

  bool set_clock(int hour, int minute, int second) {
    parts_.tm_hour = hour;
    parts_.tm_min = minute;
    parts_.tm_sec = second;
    return !std::exchange(has_clock_, true) && hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 &&
           second < 60;
  }

  bool set_date(int year, int month, int day) {
    parts_.tm_year = year - 1900;
    parts_.tm_mon = month - 1;
    parts_.tm_mday = day;
    return !std::exchange(has_date_, true) && year >= 1970 && (std::chrono::year(year) / month / day).ok();
  }

  bool skip(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // -1 if there is no digit.
  int number(std::size_t most_digits) {
    const std::string_view digits = rest_.substr(0, std::min(most_digits, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(digits.size());
    return static_cast<int>(parse_signed(digits).value_or(-1));
  }

  [[nodiscard]] TimePoint instant() const {
    std::tm parts = parts_;
    parts.tm_isdst = -1;
    return TimePoint(Seconds{std::mktime(&parts)});
  }

  std::string_view rest_;
  TimePoint now_;
  Tense tense_;
  std::tm parts_{};
  bool has_date_ = false;
  bool has_clock_ = false;
};

}  // namespace

Result<TimePoint> parse_date_time(std::string_view text, TimePoint now, Tense tense) {
  const std::string lower = to_lower(trim(text));
  if (lower.starts_with("now")) {
    if (const auto offset = parse_offset(trim(std::string_view(lower).substr(3)))) return now + *offset;
  } else if (const auto time = CalendarReader(lower, now, tense).read()) {
    return *time;
  }
  return fail(Errc::kBadValue, fmt::format("{} is not a date or time", in_quotes(text)),
              "write one such as 2027-01-20T16:00, 16:00, tomorrow or now+2hours");
}

}  // namespace muster
