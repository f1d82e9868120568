#pragma once

#include <span>

#include "sim/pods.h"

// The packing experiment of Weng and others, "Beware of Fragmentation" (USENIX ATC 2023).
namespace muster::sim {

struct PackTrial {
  std::uint64_t seed{};
  std::uint32_t load_percent = 130;  // Of the GPUs: pods arrive until they have asked for this much.
  bool by_mix = true;                // If not, placement knows nothing of earlier requests.
};

struct Packed {
  std::size_t placed{};
  std::size_t dropped{};
  double gpus{};  // This and the rest are the parts allocated.
  double cpus{};
  double memory{};
};

// The pods come in a shuffled order, and then random copies of them. Each is placed as a job would be, or dropped if
// it fits nowhere; none ends. Some pod must ask for a GPU.
[[nodiscard]] Packed pack(std::span<const HostConfig> nodes, std::span<const Pod> pods, const PackTrial& trial);

}  // namespace muster::sim
