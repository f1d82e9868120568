#pragma once

#include "cluster/core.h"
#include "controller/term.h"
#include "model/administration.h"

// Adding a controller. It is given the authority's key, and with that all that the first one can do.
namespace muster::controller {

// `term` is null on SQLite.
[[nodiscard]] Result<> check_standby_invitation(const cluster::Core& core, const cluster::Caller& caller,
                                                const Invite& request, const Term* term);

// Spends the invitation. Commit that before anything is handed over.
[[nodiscard]] Result<> admit_standby(cluster::Core& core, std::string_view digest, const Seat& seat, const Term* term);

}  // namespace muster::controller
