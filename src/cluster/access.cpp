#include "cluster/access.h"

#include <fmt/core.h>

namespace muster::cluster {

Result<> check_owner(const Caller& caller, const Job& job) {
  if (caller.admin || caller.uid == job.uid) return {};
  return fail(Errc::kDenied, "Access/permission denied", "the job is another user's; ask its owner or an admin");
}

Result<> check_admin(const Caller& caller, std::string_view action) {
  if (caller.admin) return {};
  return fail(Errc::kDenied, "Access/permission denied", fmt::format("only an admin may {}", action));
}

std::unexpected<Error> unknown_job(const JobRef& ref) {
  return fail(Errc::kNotFound, "Invalid job id specified",
              fmt::format("squeue lists current jobs; `sacct -j {}` shows one that ended a while ago", ref.id));
}

std::unexpected<Error> job_has_ended() {
  return fail(Errc::kEnded, "Job/step already completing or completed", "sacct shows how it ended");
}

std::unexpected<Error> still_waiting() { return wrong_state("Job is pending execution", "wait until it has started"); }

std::unexpected<Error> wrong_state(std::string cause, std::string remedy) {
  return fail(Errc::kWrongState, std::move(cause), std::move(remedy));
}

}  // namespace muster::cluster
