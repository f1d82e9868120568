#pragma once

#include "controller/ledger.h"
#include "model/visit.h"

// The parts of entering a job and of registering a key that need randomness, digests or the store.
namespace muster::controller {

[[nodiscard]] Result<Entrance> admit_visit(Ledger& ledger, const cluster::Caller& caller, const EnterJob& request);

[[nodiscard]] Result<Credential> register_credential(cluster::Core& core, const cluster::Caller& caller,
                                                     AddCredential request);

}  // namespace muster::controller
