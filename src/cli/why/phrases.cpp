#include "cli/why/phrases.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin/summary.h"
#include "model/job_filter.h"

namespace muster::cli {

std::string span_phrase(Seconds span) {
  struct Unit {
    std::string_view name;
    std::uint64_t seconds;
  };
  constexpr auto kUnits = std::to_array<Unit>({{"day", 86'400}, {"hour", 3600}, {"minute", 60}, {"second", 1}});
  const auto seconds = static_cast<std::uint64_t>(std::max<std::int64_t>(span.count(), 0));
  for (std::size_t i = 0; i + 1 < kUnits.size(); ++i) {
    const Unit& large = kUnits.at(i);
    const Unit& small = kUnits.at(i + 1);
    if (seconds < large.seconds) continue;
    const std::uint64_t rounded = (seconds + small.seconds / 2) / small.seconds * small.seconds;
    if (rounded != seconds) return span_phrase(Seconds{rounded});
    const std::uint64_t rest = seconds % large.seconds / small.seconds;
    return counted(seconds / large.seconds, large.name) + (rest == 0 ? "" : " " + counted(rest, small.name));
  }
  return counted(seconds, "second");
}

std::string clock_phrase(TimePoint time, TimePoint now) {
  constexpr std::chrono::days kDay{1};
  const auto falls_with = [&](TimePoint other, const char* part) {
    return format_time(time, part) == format_time(other, part);
  };
  if (falls_with(now, "%F")) return format_time(time, "%H:%M today");
  if (falls_with(now + kDay, "%F")) return format_time(time, "%H:%M tomorrow");
  if (falls_with(now - kDay, "%F")) return format_time(time, "%H:%M yesterday");
  const bool needs_year = !falls_with(now, "%Y") && std::chrono::abs(time - now) > 30 * kDay;
  return format_time(time, needs_year ? "%H:%M on %-d %B %Y" : "%H:%M on %A %-d %B");
}

std::string moment_phrase(TimePoint time, TimePoint now) {
  Seconds gap = std::chrono::round<Seconds>(std::chrono::abs(time - now));
  if (gap >= std::chrono::minutes{5}) gap = std::chrono::round<std::chrono::minutes>(gap);
  if (gap == Seconds{0}) return clock_phrase(time, now) + " (just now)";
  return fmt::format("{} ({})", clock_phrase(time, now),
                     time > now ? "in " + span_phrase(gap) : span_phrase(gap) + " ago");
}

std::string signal_phrase(int signal) {
  const char* name = ::sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("signal {}", signal);
  return fmt::format("SIG{} ({})", name, to_lower(::sigdescr_np(signal)));
}

std::string argument_for(const Job& job) {
  return format_job_ref({.id = job.submission(), .tasks = job.array ? job.array->tasks : IndexSet()});
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("_-+=.,:/@%").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? R"('\'')" : std::string(1, c);
  return text + "'";
}

}  // namespace muster::cli
