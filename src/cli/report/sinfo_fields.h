#pragma once

#include <span>
#include <vector>

#include "cli/report/table.h"
#include "model/queries.h"

namespace muster::cli {

// Hosts that look alike in the columns shown.
struct HostRow {
  const PartitionView* partition{};
  std::vector<const HostView*> hosts;  // In hostlist order, each once; empty for a partition with none to show.
};

[[nodiscard]] Fields<HostRow> host_fields();

// What a column does to rows.
enum class Grouping : std::uint8_t {
  kSplits,           // Hosts that differ in it get rows of their own.
  kSplitsWhenExact,  // Otherwise it shows the least value and a "+".
  kSums,             // It lists or counts the row's hosts.
};

[[nodiscard]] Grouping grouping_of(std::size_t field);

}  // namespace muster::cli
