#pragma once

#include <span>
#include <string>

#include "model/config.h"

namespace muster::cli {

// "2 hosts, 16 CPUs, 31.2 GiB, 8 GPUs"
[[nodiscard]] std::string summarise(std::span<const HostConfig> hosts);

}  // namespace muster::cli
