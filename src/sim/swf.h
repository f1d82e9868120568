#pragma once

#include <optional>

#include "sim/trace_file.h"
#include "sim/workload.h"

// The Standard Workload Format of the Parallel Workloads Archive.
namespace muster::sim {

struct SwfTrace {
  Workload workload;  // Its users are "user1" and so on, in the Unix groups "group1" and so on.
  std::uint32_t processors{};
};

// Without `processors`, the header's MaxProcs counts.
[[nodiscard]] Result<SwfTrace> parse_swf(const TraceFile& file, std::optional<std::uint32_t> processors);

// The site's rules and its default partition, on one pool of processors in place of its hosts.
[[nodiscard]] Config on_processors(Config site, std::uint32_t processors);

}  // namespace muster::sim
