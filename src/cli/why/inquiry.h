#pragma once

#include "cli/why/story.h"

namespace muster::wire {
class Client;
}

// Gathers from the controller what `muster why` needs to know.
namespace muster::cli {

struct Findings {
  Lines remarks;  // On the jobs as a whole: how an array stands, or how many were left out.
  std::vector<Facts> jobs;
};

// For several tasks of an array, one speaks for each way in which they wait or have failed.
[[nodiscard]] Result<Findings> inquire_about(wire::Client& client, const JobRef& ref);

// One speaks for all that ask for the same and wait for the same reason.
[[nodiscard]] Result<Findings> inquire_about_waiting_jobs(wire::Client& client, Uid owner);

}  // namespace muster::cli
