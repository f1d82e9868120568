#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/spelling.h"
#include "model/device_requests.h"

namespace muster::wire {
class Client;
}

// The controller's live picture, joined up by device, by job and by type.
namespace muster::cli {

// Every page.
[[nodiscard]] Result<LivePage> fetch_live(wire::Client& client, GetLive query);

// The same, for a command that looks once: it waits a moment for hosts that have not sampled lately.
[[nodiscard]] Result<LivePage> fetch_fresh(wire::Client& client, GetLive query);

// Moves a page onto the end of `all`, and `query` on to the next. False after the last.
[[nodiscard]] bool gather(LivePage& all, LivePage page, GetLive& query);

enum class DeviceState : std::uint8_t {
  kFree,
  kShared,  // Some of its shards are held, and some are free.
  kHeld,
  kOutOfService,
  kUnavailable,  // Nobody holds it, but its host takes no jobs.
  kUnscheduled,  // An RDMA port, or a GPU beyond those declared.
};

[[nodiscard]] std::string_view name_of(DeviceState state);

// It points into its LiveHost.
struct LiveDevice {
  std::optional<std::uint32_t> index;
  DeviceInfo info;        // Only the kind and type, if it was declared and not found.
  DeviceReading reading;  // Empty if there is none.
  DeviceState state{};
  std::string reason;  // Why it is out of service.
  std::vector<const Tenant*> holders;
  std::uint32_t shards{};
  std::uint32_t free_shards{};
};

[[nodiscard]] std::vector<LiveDevice> devices_of(const LiveHost& host);

// "up", "drained", "down" or "not responding"
[[nodiscard]] std::string_view state_of(const LiveHost& host);

// The same with any reservation: "up, in maintenance (upgrade)"
[[nodiscard]] std::string state_in_words(const LiveHost& host);

// "12_3.0", or as much of it as is known. Empty for a process outside every job.
[[nodiscard]] std::string job_of(const DeviceProcess& process, const LiveHost& host);

// What a job's steps on one host come to.
struct TenantLoad {
  std::optional<Milli> cpus;
  std::optional<Mebibytes> memory;
  std::optional<std::uint32_t> processes;
};

[[nodiscard]] TenantLoad load_of(const Tenant& tenant, const LiveHost& host);

// Whether the reference names this job, or its array.
[[nodiscard]] bool refers_to(const JobRef& ref, const Tenant& tenant);

// Each device is in one of `free`, `held`, `out_of_service` and `unavailable`. One with a shard held is held.
struct Stock {
  std::uint32_t total{};
  std::uint32_t free{};
  std::uint32_t held{};
  std::uint32_t out_of_service{};
  std::uint32_t unavailable{};
  std::uint32_t shards{};
  std::uint32_t free_shards{};
  std::uint32_t most_free_on_a_host{};

  void add(const LiveDevice& device);
};

struct HostStock {
  const LiveHost* host{};
  std::map<std::string, Stock> types;
  std::vector<LiveDevice> out_of_service;
};

struct Holding {
  DeviceCounts devices;
  std::uint32_t jobs{};
  std::map<std::string, std::uint32_t> types;  // Shards go by "shard:a100".
};

// Types are spelled as --gres takes them: "gpu:a100".
struct Inventory {
  std::map<std::string, Stock> types;
  std::vector<HostStock> hosts;  // Those with devices, or with a problem in finding them.
  std::map<std::string, Holding> users;
};

[[nodiscard]] Inventory take_inventory(const LivePage& page);

}  // namespace muster::cli
