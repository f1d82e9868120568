#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

// Users and their groups, as this host knows them. Answers are kept for a few seconds, since the directory may be a
// server's.
namespace muster::controller {

// A user without an entry goes by their number, and is in no group.
[[nodiscard]] Person look_up_person(Uid uid);

// Whoever the policy names or has had jobs, in each of their accounts.
[[nodiscard]] std::vector<Payer> known_payers(const cluster::Core& core);

[[nodiscard]] PolicyView describe_policy(const cluster::Core& core, const cluster::Caller& caller,
                                         const DescribePolicy& query);

}  // namespace muster::controller
