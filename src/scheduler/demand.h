#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scheduler/constraint.h"

namespace muster {

// How tasks beyond the first on each host are handed out.
enum class Spread : bool { kFillFirst, kEven };

// A request with everything that was left unsaid worked out, ready for placement.
struct Demand {
  std::uint32_t min_nodes = 1;
  std::uint32_t max_nodes = 1;
  bool wants_most_nodes{};  // A range was given; otherwise it takes as few as will do.
  bool in_host_order{};     // Of the hosts that would do, the first and not the fullest.

  std::uint32_t tasks{};  // 0: `least_tasks_per_node` on each host.
  std::uint32_t least_tasks_per_node = 1;
  std::uint32_t most_tasks_per_node = 1;
  Spread spread{};
  std::map<HostIndex, std::uint32_t> tasks_on;  // If the request lists each task's host.

  std::uint32_t cpus_per_task = 1;
  std::uint32_t cpus_per_gpu{};
  std::uint32_t min_cpus_per_node{};
  bool exclusive{};
  bool overcommit{};
  MemoryRequest memory;  // Still kDefault if it is each CPU's even share of the host.

  std::vector<DeviceRequest> devices_per_node;  // Typed ones first, so that untyped ones take what is left.
  std::optional<DeviceRequest> devices_per_task;
  std::optional<DeviceRequest> devices_per_job;

  Constraint constraint;            // Without the hosts that are excluded, or that its modules cannot use.
  std::vector<HostIndex> required;  // Ascending.
  std::optional<HostSet> capable;   // If it has been worked out: see capable_hosts().
};

// Refuses names that the cluster does not have, and counts that contradict each other.
[[nodiscard]] Result<Demand> make_demand(const Resources& resources, const Inventory& inventory);

}  // namespace muster
