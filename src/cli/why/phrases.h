#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

// Times, signals and shell words as a sentence has them.
namespace muster::cli {

// "14:30 today", "09:00 tomorrow", "08:00 on Tuesday 5 January"
[[nodiscard]] std::string clock_phrase(TimePoint time, TimePoint now);

// The same with how far off it is: "14:30 today (in 2 hours)".
[[nodiscard]] std::string moment_phrase(TimePoint time, TimePoint now);

// "SIGSEGV (segmentation fault)"
[[nodiscard]] std::string signal_phrase(int signal);

// In quotes, if a shell would make something else of it.
[[nodiscard]] std::string shell_word(std::string_view word);

}  // namespace muster::cli
