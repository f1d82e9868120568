#pragma once

#include "cluster/core.h"

// Who may do what, and the refusals that many events share.
namespace muster::cluster {

// The job's owner, or an admin.
[[nodiscard]] Result<> check_owner(const Caller& caller, const Job& job);

// `action` completes "only an admin may ...".
[[nodiscard]] Result<> check_admin(const Caller& caller, std::string_view action);

[[nodiscard]] std::unexpected<Error> unknown_job(const JobRef& ref);
[[nodiscard]] std::unexpected<Error> job_has_ended();
[[nodiscard]] std::unexpected<Error> still_waiting();
[[nodiscard]] std::unexpected<Error> wrong_state(std::string cause, std::string remedy);

}  // namespace muster::cluster
