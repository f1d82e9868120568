#pragma once

#include <gmock/gmock.h>

#include "model/config.h"
#include "model/resources.h"

namespace muster::test {

// The shape of tests/with-cluster: n1 and n2 with 8 CPUs, 16000M and 4 GPUs each.
inline Config two_hosts() {
  Config config{.settings = {.default_memory_per_cpu = {100}}};
  for (const auto& [name, type] : {std::pair("n1", "a6000"), std::pair("n2", "a100")}) {
    config.hosts.push_back({.name = name,
                            .cpus = whole(8),
                            .memory = {16'000},
                            .features = {type, "x86"},
                            .devices = std::vector(4, Device{.kind = "gpu", .type = type})});
  }
  config.partitions = {{.name = "general", .hosts = {"n1", "n2"}, .is_default = true, .max_time = Seconds{172'800}},
                       {.name = "debug", .hosts = {"n1"}, .max_time = Seconds{1800}}};
  return config;
}

inline std::vector<DeviceRequest> gpus(std::uint32_t count, DeviceScope scope = DeviceScope::kPerNode,
                                       std::string type = {}) {
  return {{.scope = scope, .kind = "gpu", .type = std::move(type), .count = count}};
}

// "n1: 2 tasks, 4 CPUs, 400M, GPUs 0 1"
inline std::string show(const Allocation& allocation) {
  std::string text;
  for (const HostShare& share : allocation) {
    text += (text.empty() ? "" : "; ") + share.host + ": " + std::to_string(share.tasks) + " tasks, " +
            std::to_string(count_of(share.cpus)) + " CPUs, " + format_memory(share.memory);
    if (!share.devices.empty()) text += ", GPUs";
    for (const DeviceShare& device : share.devices) text += " " + std::to_string(device.index);
  }
  return text;
}

// The cause and remedy, or "accepted".
template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : describe(result.error());
}

}  // namespace muster::test
