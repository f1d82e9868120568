#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/queries.h"

// Hosts and partitions in Slurm's terms, for sinfo and scontrol.
namespace muster::cli {

// A host whose layout is unknown or uneven counts as one socket, with a core for each CPU.
struct Topology {
  std::int64_t sockets{};
  std::int64_t cores_per_socket{};
  std::int64_t threads_per_core{};
};
[[nodiscard]] Topology topology_of(const HostView& host);

// In the order that Slurm sorts them.
enum class Occupancy : std::uint8_t { kDown, kIdle, kAllocated, kMixed };

[[nodiscard]] Occupancy occupancy_of(const HostView& host);
[[nodiscard]] bool is_busy(const HostView& host);
[[nodiscard]] bool awaits_pilot(const HostView& host);  // Slurm would call it powered down.

[[nodiscard]] std::string compact_state(const HostView& host);   // "drng", "idle*"
[[nodiscard]] std::string long_state(const HostView& host);      // "draining", "idle*"
[[nodiscard]] std::string complete_state(const HostView& host);  // "MIXED+DRAIN"
[[nodiscard]] std::int64_t state_rank(const HostView& host);

// sinfo --states: "idle,mix" for hosts in any of them, "idle&drain" for hosts in all.
class StateFilter {
 public:
  [[nodiscard]] static Result<StateFilter> parse(std::string_view text);
  [[nodiscard]] bool admits(const HostView& host) const;

 private:
  std::vector<bool (*)(const HostView&)> tests_;
  bool needs_all_ = false;
};

[[nodiscard]] std::string features_text(const HostView& host);
[[nodiscard]] std::string gres_text(const HostView& host);       // "gpu:a100:4"
[[nodiscard]] std::string gres_used_text(const HostView& host);  // "gpu:a100:2(IDX:0-1)"
[[nodiscard]] std::string gres_drain_text(const HostView& host);
[[nodiscard]] std::string version_text(const HostView& host);

// These count no nodes.
[[nodiscard]] Totals capacity_of(const HostView& host);
[[nodiscard]] Totals use_of(const HostView& host);

// Null if there is none of that name.
[[nodiscard]] const HostView* find_host(const ClusterView& cluster, std::string_view name);
[[nodiscard]] std::string list_hosts(const ClusterView& cluster);

[[nodiscard]] std::string_view name_of(PartitionState state);                 // "UP"
[[nodiscard]] std::string_view preempt_mode(const PartitionView& partition);  // "REQUEUE"

}  // namespace muster::cli
