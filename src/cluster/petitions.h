#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

[[nodiscard]] Result<Petition> file_petition(Core& core, const Caller& caller, const FilePetition& request);
[[nodiscard]] Result<Petition> decide_petition(Core& core, const Caller& caller, const DecidePetition& request);
[[nodiscard]] Result<PetitionPage> list_petitions(const Core& core, const Caller& caller, const ListPetitions& query);

}  // namespace muster::cluster
