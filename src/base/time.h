#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

using Seconds = std::chrono::seconds;
using Milliseconds = std::chrono::milliseconds;
using TimePoint = std::chrono::sys_time<Milliseconds>;

inline constexpr Seconds kUnlimited{0xffffffff};

// The only reading of the wall clock. The scheduler and the core are handed its result.
[[nodiscard]] TimePoint current_time();

[[nodiscard]] constexpr std::optional<TimePoint> earliest(std::optional<TimePoint> a, std::optional<TimePoint> b) {
  return !a || (b && *b < *a) ? b : a;
}

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, to the second; "UNLIMITED", "INFINITE" and "-1" give kUnlimited.
[[nodiscard]] Result<Seconds> parse_duration(std::string_view text);

// The same, rounded up to whole minutes, with 0 meaning no limit.
[[nodiscard]] Result<Seconds> parse_time_limit(std::string_view text);

// As squeue and sinfo: "5:00", "1:30:00", "2-00:00:00", "UNLIMITED".
[[nodiscard]] std::string format_duration(Seconds span);

// As scontrol and sacct: "00:05:00", "2-00:00:00", "UNLIMITED".
[[nodiscard]] std::string format_padded_duration(Seconds span);

// A bare time of day means the next such time for --begin, and today's for a report.
enum class Tense : bool { kFuture, kPast };

// Local time: "2026-03-01T16:00", "03/01/26", "4pm", "tomorrow", "noon", "now+2hours", "now-1day"...
[[nodiscard]] Result<TimePoint> parse_date_time(std::string_view text, TimePoint now, Tense tense);

// Local time, by strftime's pattern.
[[nodiscard]] std::string format_time(TimePoint time, const char* pattern = "%Y-%m-%dT%H:%M:%S");

}  // namespace muster
