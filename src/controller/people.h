#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

// Users and their groups, as this host knows them.
namespace muster::controller {

[[nodiscard]] Person look_up_person(Uid uid);
[[nodiscard]] PolicyView describe_policy(const cluster::Core& core, const cluster::Caller& caller,
                                         const DescribePolicy& query);

}  // namespace muster::controller
