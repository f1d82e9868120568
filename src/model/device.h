#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.h"
#include "base/ids.h"
#include "base/time.h"
#include "base/units.h"

// Accelerators and RDMA ports: what a host finds, and what the controller makes of it.
namespace muster {

inline constexpr std::string_view kGpu = "gpu";
inline constexpr std::string_view kIpu = "ipu";
inline constexpr std::string_view kRdma = "rdma";    // Jobs share these, and do not ask for them.
inline constexpr std::string_view kShard = "shard";  // In a request: a share of one GPU.

// As --gres has it: "gpu", or "gpu:a100".
[[nodiscard]] inline std::string gres_name(std::string_view kind, std::string_view type) {
  return type.empty() ? std::string(kind) : std::string(kind).append(":").append(type);
}

enum class Vendor : std::uint8_t { kNone, kNvidia, kAmd, kGraphcore };

// Nearest first, after kUnknown.
enum class Distance : std::uint8_t {
  kUnknown,
  kLinked,  // NVLink, xGMI, or the same board.
  kSwitch,  // One PCIe switch.
  kSwitches,
  kHostBridge,
  kNumaNode,
  kFar,
};

enum class Health : std::uint8_t {
  kWell,
  kUnknown,  // It cannot be asked. It takes no new job, and the one that it has goes on.
  kFailed,   // Its job is requeued too.
};

// Empty or absent means that the device does not say.
struct DeviceInfo {
  std::string id;  // The same after a reboot, and in any slot, as far as the vendor allows.
  std::string kind;
  Vendor vendor{};
  std::string type;  // For --gres: "a100", "a100_1g.5gb".
  std::string model;
  std::string serial;
  std::string pci_address;  // "0000:3b:00.0"
  std::string driver;       // With its version.
  std::optional<Mebibytes> memory;
  std::optional<std::uint32_t> numa_node;
  std::string cpus;  // The near ones: "0-15,32-47".

  // What the vendor's variable takes for it where every device is visible: "1", a MIG slice's UUID, "mlx5_0:1".
  std::string selector;
  std::string parent;                     // The id of the GPU that it is a slice of.
  std::vector<std::string> nodes;         // Its own: "/dev/nvidia1". Slices of one GPU have that GPU's in common.
  std::vector<std::string> shared_nodes;  // Those that all of its kind need: "/dev/nvidiactl".
  std::vector<std::string> environment;   // "NAME=value", for a job that has it.
  std::vector<Distance> distances;        // To each device of the same list, by place.

  Health health{};
  std::string fault;
  // For a fault that was an event and would not be found again, such as a fatal Xid. The controller remembers it
  // until the host reboots or an admin resumes the device.
  std::optional<TimePoint> fault_time;

  std::string capability;  // CUDA's compute capability: "8.0".

  bool operator==(const DeviceInfo&) const = default;
  MUSTER_FIELDS(id, kind, vendor, type, model, serial, pci_address, driver, memory, numa_node, cpus, selector, parent,
                nodes, shared_nodes, environment, distances, health, fault, fault_time, capability)
};

// A vendor whose devices cannot all be listed, as with a missing driver. Those that are absent then count as
// Health::kUnknown, and not as vanished. Vendor::kNone stands for every vendor.
struct VendorProblem {
  Vendor vendor{};
  std::string cause;
  std::string remedy;
  bool operator==(const VendorProblem&) const = default;
  MUSTER_FIELDS(vendor, cause, remedy)
};

// All that a host has, each vendor's in the order in which its runtime numbers them.
struct DevicesFound {
  std::vector<DeviceInfo> devices;
  std::vector<VendorProblem> problems;
  bool operator==(const DevicesFound&) const = default;
  MUSTER_FIELDS(devices, problems)
};

// A device that a host has had. It keeps its place while it is missing, so that no other's index changes.
struct DeviceRecord {
  DeviceInfo info;  // As last found, but with the controller's verdict on its health, and distances by these places.
  bool missing{};
  std::string drain_reason;          // An admin's.
  std::optional<TimePoint> cleared;  // An admin has dismissed the events up to this one.
  bool operator==(const DeviceRecord&) const = default;
  MUSTER_FIELDS(info, missing, drain_reason, cleared)

  // Why it takes no job; empty if it does.
  [[nodiscard]] const std::string& out_of_service() const { return drain_reason.empty() ? info.fault : drain_reason; }
};

struct HostDevices {
  std::string host;
  std::string instance;  // The host's, when these were found: see AgentHello.
  std::vector<DeviceRecord> records;
  std::vector<VendorProblem> problems;
  bool operator==(const HostDevices&) const = default;
  MUSTER_FIELDS(host, instance, records, problems)
};

}  // namespace muster
