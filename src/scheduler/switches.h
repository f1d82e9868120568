#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/fit.h"

namespace muster {

// Places a job on these of the hosts, given by their places in the list, or says that it cannot.
using PlaceOn = std::function<std::optional<Allocation>(std::span<const std::size_t>)>;

// Looks under the lowest switch that will do, and there under as few leaf switches as will. Among equals it takes the
// switch with the fewest hosts to offer.
[[nodiscard]] std::optional<Allocation> place_under_few_switches(std::span<const HostConfig* const> hosts,
                                                                 std::size_t needed, const PlaceOn& place_on);

}  // namespace muster
