#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// Beyond this many, ended submissions are retired before their ended_job_wait is over.
inline constexpr std::size_t kMostEndedKept = 50'000;

// With kSome it leaves the rest of a burst for the next call, which is then due at once, so that a controller answers
// commands in between.
enum class Starts : std::uint8_t { kWithheld, kAllowed, kSome };
inline constexpr std::size_t kSomeStarts = 128;

// Works out what follows from the events so far and from the time: jobs become eligible, run out of time, are
// retired, and start. Call it after a batch of events, and at next_alarm().
void advance(Core& core, Starts starts = Starts::kAllowed, std::size_t some = kSomeStarts);

// Whether nothing but a pass or an event can change the job, unless access has been granted to its owner. A start or a
// reload spares itself a look at those, which are most of a long queue.
[[nodiscard]] bool only_waits_its_turn(const Job& job);

[[nodiscard]] std::optional<TimePoint> next_alarm(const Core& core);

}  // namespace muster::cluster
