#pragma once

#include <string>

#include "base/fd.h"
#include "wire/frame_stream.h"

// A supervisor's standard input is a socket to the agent that started it. Attempts come over it, one at a time, and
// an empty message goes back when the supervisor is free for another. A free supervisor exits when the socket closes.
namespace muster::launch {

// A supervisor's argument is overwritten with each attempt's title, so it has to be this long.
inline constexpr std::size_t kTitleRoom = 32;

struct Handover {
  std::string title;  // JOB.ATTEMPT, for `ps` to show.
  Fd record;          // Locked.
  Fd listener;        // On which agents will call.
};

// False if the supervisor has gone. It then has nothing of the attempt.
[[nodiscard]] bool hand_over(wire::FrameStream& supervisor, const Handover& attempt);

// Waits for as long as it takes, and fails once the agent has gone.
[[nodiscard]] Result<Handover> await_handover(wire::FrameStream& agent);

}  // namespace muster::launch
