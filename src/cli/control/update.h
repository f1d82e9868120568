#pragma once

#include <variant>

#include "cli/common/command.h"
#include "model/commands.h"

namespace muster::cli {

using Update = std::variant<ChangeJobs, SetHostService, SetPartitionState>;

// Reads the words after `scontrol update`: "JobId=12 TimeLimit=20", "NodeName=n1 State=DRAIN Reason=fan"...
[[nodiscard]] Result<Update> parse_update(Arguments words);

// Reads the jobs that a verb such as hold names: "12,13 14_2", "JobId=12" or "JobName=fit".
[[nodiscard]] Result<JobFilter> parse_job_selection(Arguments words);

}  // namespace muster::cli
