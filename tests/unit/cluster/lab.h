#pragma once

#include "cluster/world.h"

// Short ways to write the requests and policies of the tests about sharing.
namespace muster::test {

inline Submit gpu_job(std::uint32_t count, Seconds limit, std::string partition = "general") {
  return {.spec = {.resources =
                       Resources{.partitions = {std::move(partition)}, .devices = gpus(count, DeviceScope::kPerJob)},
                   .time_limit = limit}};
}

inline Submit with(Submit request, const auto& change) {
  change(request.spec);
  return request;
}

inline Submit elastic_job(std::uint32_t least, std::uint32_t most, std::uint32_t step = 1, Seconds interval = {}) {
  return with(gpu_job(least, std::chrono::hours{24}), [&](JobSpec& spec) {
    spec.resources.edit().elasticity = {.most_gpus = most, .step = step, .interval = interval};
  });
}

inline Config two_hosts_with(const auto& change) {
  Config config = two_hosts();
  change(config.policy);
  return config;
}

// n1 alone, with its 4 GPUs. The partition "lab" has first call on it.
inline Config owned_host(PartitionPolicy guests = {}) {
  Config config = two_hosts();
  config.hosts.pop_back();
  config.partitions = {{.name = "general", .hosts = {"n1"}, .is_default = true, .policy = std::move(guests)},
                       {.name = "lab", .hosts = {"n1"}, .policy = {.tier = 2, .outside_quota = true}}};
  return config;
}

}  // namespace muster::test
