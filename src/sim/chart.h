#pragma once

#include <span>
#include <string>

#include "sim/figures.h"

namespace muster::sim {

struct Scenario {
  std::string label;
  Schedule schedule;
};

// An SVG of the CPUs and GPUs in use and of the jobs waiting, over time, with a line for each scenario.
[[nodiscard]] std::string draw_chart(std::string_view title, const Workload& workload,
                                     std::span<const Scenario> scenarios, Capacity capacity);

}  // namespace muster::sim
