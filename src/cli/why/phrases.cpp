#include "cli/why/phrases.h"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/signal_names.h"
#include "base/text.h"
#include "containers/tools.h"

namespace muster::cli {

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
  const Seconds gap = std::chrono::round<Seconds>(std::chrono::abs(time - now));
  if (gap == Seconds{0}) return clock_phrase(time, now) + " (just now)";
  return fmt::format("{} ({})", clock_phrase(time, now), time > now ? "in " + in_words(gap) : in_words(gap) + " ago");
}

std::string signal_phrase(int signal) {
  const auto* const named = std::ranges::find(kSignals, signal, &NamedSignal::number);
  if (named == kSignals.end()) return fmt::format("signal {}", signal);
  return fmt::format("SIG{} ({})", named->name, to_lower(::strsignal(signal)));
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("_-+=.,:/@%").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return containers::shell_word(word);
}

}  // namespace muster::cli
