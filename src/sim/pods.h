#pragma once

#include <vector>

#include "model/config.h"
#include "model/resources.h"
#include "sim/trace_file.h"

// The node and pod lists of Alibaba's GPU trace of 2023. Pods ask for thousandths of a CPU and of a GPU, and jobs for
// whole CPUs and shards. So here each thousandth of a CPU is a CPU, and a GPU has a thousand shards.
namespace muster::sim {

struct Pod {
  Resources resources;
  Milli gpus;
};

// A node's GPU model is its feature.
[[nodiscard]] Result<std::vector<HostConfig>> parse_nodes(const TraceFile& file);
[[nodiscard]] Result<std::vector<Pod>> parse_pods(const TraceFile& file);

}  // namespace muster::sim
