#pragma once

#include <map>

#include "web/api/call.h"

namespace muster::web::api {

// A job, or the tasks of an array that a reference names.
struct JobRecords {
  JobView first;  // It speaks for them all: one that runs, or else one that waits, or else one that fared worst.
  std::map<JobState, std::uint32_t> states;
  std::vector<std::uint32_t> tasks;
};

[[nodiscard]] Result<JobRecords> find_records(Call& call, const JobRef& ref);

}  // namespace muster::web::api
