#pragma once

#include "model/step.h"

// A request comes from a program that any user can write, so the controller checks its sizes and ranges itself.
namespace muster::cluster {

[[nodiscard]] Result<> check_job_spec(const JobSpec& spec);
[[nodiscard]] Result<> check_payload(const Payload& payload);
[[nodiscard]] Result<> check_step_spec(const StepSpec& spec);
[[nodiscard]] Result<> check_label(std::string_view what, std::string_view text);
[[nodiscard]] Result<> check_signal(int signal);

}  // namespace muster::cluster
