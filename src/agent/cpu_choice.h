#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "launch/cpu_binding.h"

namespace muster::agent {

using launch::Cpus;
using launch::usable_cpus;

// The CPUs by core, and the cores by socket.
[[nodiscard]] std::vector<Cpus> cores_of(const Cpus& usable);

struct CpuRequest {
  std::size_t count{};
  std::vector<Cpus> near;  // For each of the job's devices, in order.
  Cpus taken;              // Each as often as jobs have it.
};

// The least used come first, then those near each device in turn, then whole cores. So a host that declares more
// CPUs than it has hands the real ones out in turn. Gives all there are if those are too few.
[[nodiscard]] Cpus choose_cpus(std::span<const Cpus> cores, const CpuRequest& request);

}  // namespace muster::agent
