#pragma once

#include <string>

#include "base/time.h"
#include "model/job.h"

// Times, signals and jobs as a sentence has them.
namespace muster::cli {

// "14:30 today", "09:00 tomorrow", "08:00 on Tuesday 5 January"
[[nodiscard]] std::string clock_phrase(TimePoint time, TimePoint now);

// The same with how far off it is: "14:30 today (in 2 hours)".
[[nodiscard]] std::string moment_phrase(TimePoint time, TimePoint now);

// "SIGSEGV (segmentation fault)"
[[nodiscard]] std::string signal_phrase(int signal);

// The tasks that a record stands for, as commands take them: "12", "12_3" or "12_[4-9]".
[[nodiscard]] std::string argument_for(const Job& job);

// In quotes, if a shell would make something else of it.
[[nodiscard]] std::string shell_word(std::string_view word);

}  // namespace muster::cli
