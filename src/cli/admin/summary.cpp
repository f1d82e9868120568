#include "cli/admin/summary.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"

namespace muster::cli {

std::string summarise(std::span<const HostConfig> hosts) {
  Milli cpus;
  Mebibytes memory;
  std::size_t gpus = 0;
  std::size_t ipus = 0;
  for (const HostConfig& host : hosts) {
    cpus += host.cpus;
    memory += host.memory;
    gpus += std::ranges::count(host.devices, kGpu, &Device::kind);
    ipus += std::ranges::count(host.devices, kIpu, &Device::kind);
  }
  return fmt::format("{}, {}, {:.1f} GiB, {}{}", counted(hosts.size(), "host"), counted(count_of(cpus), "CPU"),
                     static_cast<double>(memory.value) / 1024, counted(gpus, "GPU"),
                     ipus == 0 ? "" : ", " + counted(ipus, "IPU"));
}

}  // namespace muster::cli
