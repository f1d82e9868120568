#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// How long a supervisor waits for a caller on another machine whose connection has broken.
[[nodiscard]] Seconds patience_with_callers(const Core& core);

[[nodiscard]] Result<StepCreated> create_step(Core& core, const Caller& caller, const CreateStep& request);

// `outcome` is kCancelled or kTimeout.
void stop_step(Core& core, const Step& step, JobState outcome);

// Stops the job's steps that are out of time, and returns when the next will be.
std::optional<TimePoint> enforce_step_limits(Core& core, const Job& job);

void step_ended(Core& core, const std::string& host, const StepEnded& report);

void begin_batch_step(Core& core, const Job& job);

// The attempt is gone from the host, so its steps there are too, reported or not.
void end_steps_on_host(Core& core, const Job& job, const std::string& host, const AttemptEnded& report);

void remind_host_of_steps(Core& core, const Job& job, const std::string& host);

}  // namespace muster::cluster
