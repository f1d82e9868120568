#pragma once

#include <set>

#include "cluster/core.h"
#include "controller/visitor.h"
#include "wire/messages.h"

namespace muster::controller {

// How far another host's word counts for this request. docs/hosts.md gives the rules.
[[nodiscard]] Result<cluster::Caller> vouch(const cluster::Core& core, const std::set<Uid>& admins,
                                            const Visitor& visitor, const wire::RequestBody& request);

// Whether the visitor may be that host's agent. `owner` runs the controller.
[[nodiscard]] Result<> check_agent(const cluster::Core& core, const Visitor& visitor, const std::string& host,
                                   Uid owner);

}  // namespace muster::controller
