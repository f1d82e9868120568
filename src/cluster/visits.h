#pragma once

#include "cluster/core.h"
#include "model/visit.h"

namespace muster::cluster {

struct Ticket {
  std::uint64_t visit_id{};
  std::string pass;
};

// Tells the job's hosts to expect whoever shows the ticket. Routes, keys and the payload are the controller's to add.
[[nodiscard]] Result<Entrance> enter_job(Core& core, const Caller& caller, const EnterJob& request, Ticket ticket);

[[nodiscard]] Result<Entrance> choose_job(Core& core, const Caller& caller, const ChooseJob& request);

}  // namespace muster::cluster
