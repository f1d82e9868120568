#pragma once

#include "cluster/core.h"

// Events about hosts: from their agents, from the clock and from admins.
namespace muster::cluster {

// As the host's agent last gave it.
[[nodiscard]] std::string instance_of(const HostStatus& status);

// Compares the agent's attempts with the core's, and orders whatever makes them agree.
[[nodiscard]] Result<> agent_connected(Core& core, const AgentHello& hello);
void agent_reported(Core& core, const std::string& host, const Report& report);
void agent_lost(Core& core, const std::string& host);

// Ends or requeues the jobs of a host that cannot be reached.
void give_up_host(Core& core, const std::string& host);

[[nodiscard]] Result<Done> set_host_service(Core& core, const Caller& caller, const SetHostService& request);
[[nodiscard]] Result<Done> set_partition_state(Core& core, const Caller& caller, const SetPartitionState& request);

// Where the allocation's other hosts reach its first; empty if they are all one machine.
[[nodiscard]] std::string meeting_address(const Core& core, const Allocation& allocation);

}  // namespace muster::cluster
