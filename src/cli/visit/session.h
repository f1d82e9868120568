#pragma once

#include <functional>

#include "cli/step/local_streams.h"
#include "wire/step_messages.h"

namespace muster::cli {

// As ssh's, for a failure that is not the command's own.
inline constexpr int kVisitFailed = 255;

struct VisitPlan {
  wire::StartVisit request;
  bool raw{};  // The terminal passes every key on.

  // What to write for a piece of output, in place of all of it; and at the end, with no bytes.
  std::function<void(const wire::Output&, OutputQueue&)> shape;
};

// Carries the standard streams to and from the job until the visit ends, and returns the worst status of what it has
// run or watched. A signal ends it with that signal.
[[nodiscard]] Result<ExitStatus> run_visit(const Entrance& entrance, const VisitPlan& plan);

[[nodiscard]] Result<Entrance> ask_to_enter(const EnterJob& request);

// "job 12 (dev)"
[[nodiscard]] std::string job_in_words(const Job& job);

}  // namespace muster::cli
