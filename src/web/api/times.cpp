#include "web/api/times.h"

#include <ctime>
#include <string>

#include "base/text.h"

namespace muster::web::api {

std::optional<TimePoint> parse_rfc3339(std::string_view text) {
  using std::chrono::day, std::chrono::month, std::chrono::year;
  const std::string whole = to_upper(text);
  std::tm parts{};
  const char* rest = ::strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') {
    for (++rest; is_digit(*rest);) ++rest;
  }
  if (::strptime(rest, "%z", &parts) != whole.c_str() + whole.size()) return std::nullopt;
  const auto date = year{parts.tm_year + 1900} / month(parts.tm_mon + 1) / day(parts.tm_mday);
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date) +
         Seconds{parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - parts.tm_gmtoff};
}

}  // namespace muster::web::api
