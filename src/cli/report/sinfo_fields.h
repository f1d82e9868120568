#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cli/report/table.h"
#include "model/queries.h"

namespace muster::cli {

// Hosts that look alike in the columns shown.
struct HostRow {
  const PartitionView* partition{};
  std::int64_t partition_place{};      // In the configuration.
  std::vector<const HostView*> hosts;  // In hostlist order, each once; empty for a partition with none to show.

  [[nodiscard]] std::array<std::int64_t, 1> natural_order() const { return {partition_place}; }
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
