#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/time.h"
#include "base/units.h"
#include "model/device.h"

namespace muster {

enum class MemoryScope : std::uint8_t { kDefault, kPerNode, kPerCpu, kPerGpu };

struct MemoryRequest {
  MemoryScope scope{};
  Mebibytes amount;  // Zero for each node means all of the node's memory.
  auto operator<=>(const MemoryRequest&) const = default;
  MUSTER_FIELDS(scope, amount)
};

enum class DeviceScope : std::uint8_t { kPerNode, kPerJob, kPerTask };

// --gres and --gpus-per-node are kPerNode, --gpus is kPerJob and --gpus-per-task is kPerTask.
struct DeviceRequest {
  DeviceScope scope{};
  std::string kind;       // "gpu"
  std::string type;       // "a100" in any case; empty for any type.
  std::uint32_t count{};  // In a step, 0 declines the job's devices (--gres=none).
  auto operator<=>(const DeviceRequest&) const = default;
  MUSTER_FIELDS(scope, kind, type, count)
};

// An elastic job asks for its least size as GPUs for the whole job.
struct Elasticity {
  std::uint32_t most_gpus{};
  std::uint32_t step{};
  Seconds interval{};  // The least time between growths.
  auto operator<=>(const Elasticity&) const = default;
  MUSTER_FIELDS(most_gpus, step, interval)
};

// What a job's modules need of its GPUs. Each is a version, or empty for any.
struct CudaNeeds {
  std::string lowest_driver;
  std::string lowest_capability;
  std::string highest_capability;
  auto operator<=>(const CudaNeeds&) const = default;
  MUSTER_FIELDS(lowest_driver, lowest_capability, highest_capability)
};

// What a job or step asks for, as the user said it: 0 or empty is "not said".
struct Resources {
  std::vector<std::string> partitions;  // In a stored job, never empty.
  std::uint32_t min_nodes{};
  std::uint32_t max_nodes{};
  std::uint32_t tasks{};
  std::uint32_t tasks_per_node{};
  std::uint32_t cpus_per_task{};
  std::uint32_t cpus_per_gpu{};
  std::uint32_t min_cpus_per_node{};
  MemoryRequest memory;
  std::vector<DeviceRequest> devices;
  std::string constraint;
  std::string required_hosts;  // A hostlist.
  std::string excluded_hosts;
  bool exclusive{};   // Whole hosts.
  bool overcommit{};  // Tasks share CPUs.
  std::optional<Elasticity> elasticity;
  std::string task_hosts;  // For the arbitrary distribution: a hostlist with each rank's host in turn.
  std::optional<CudaNeeds> cuda;
  auto operator<=>(const Resources&) const = default;
  MUSTER_FIELDS(partitions, min_nodes, max_nodes, tasks, tasks_per_node, cpus_per_task, cpus_per_gpu, min_cpus_per_node,
                memory, devices, constraint, required_hosts, excluded_hosts, exclusive, overcommit, elasticity,
                task_hosts, cuda)
};

struct DeviceShare {
  std::uint32_t index{};  // The host's own number for the device.
  std::string kind;
  std::string type;
  Milli amount;    // Less than kWhole for shards.
  std::string id;  // Empty if the device was declared, and not found.
  std::uint32_t shards{};
  bool operator==(const DeviceShare&) const = default;
  MUSTER_FIELDS(index, kind, type, amount, id, shards)
};

// What a job or step holds on one host.
struct HostShare {
  std::string host;
  std::uint32_t tasks{};
  Milli cpus;
  Mebibytes memory;
  std::vector<DeviceShare> devices;
  bool released{};  // Its processes there are gone.
  bool operator==(const HostShare&) const = default;
  MUSTER_FIELDS(host, tasks, cpus, memory, devices, released)
};

// A batch script runs on the first host.
using Allocation = std::vector<HostShare>;

struct Totals {
  std::uint32_t nodes{};
  std::uint32_t tasks{};
  Milli cpus;
  Mebibytes memory;
  std::uint32_t gpus{};
  bool operator==(const Totals&) const = default;
  MUSTER_FIELDS(nodes, tasks, cpus, memory, gpus)
};

// Whole ones and shares of one alike.
[[nodiscard]] std::uint32_t count_gpus(const HostShare& share);

[[nodiscard]] Totals totals_of(const Allocation& allocation);
[[nodiscard]] std::vector<std::string> host_names(const Allocation& allocation);

// "n[1-2]"
[[nodiscard]] std::string hostlist_of(const Allocation& allocation);

// Null if the allocation has nothing on that host.
[[nodiscard]] const HostShare* share_on(const Allocation& allocation, std::string_view host);

// "gpu:a100:2,gpu", as --gres takes it; "none" gives one request for no GPUs.
[[nodiscard]] Result<std::vector<DeviceRequest>> parse_gres(std::string_view text);

// "a100:2,v100:1" or "4", as --gpus and its relatives take it.
[[nodiscard]] Result<std::vector<DeviceRequest>> parse_gpus(std::string_view text, DeviceScope scope);

}  // namespace muster
