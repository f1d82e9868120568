#pragma once

#include "cluster/core.h"
#include "model/policy_requests.h"

namespace muster::cluster {

// The declared accounts that the person may charge, by name, group or grant; the default one first.
[[nodiscard]] std::vector<Enrolment> enrolments_of(const Core& core, const Person& person);

}  // namespace muster::cluster
