#pragma once

#include "cluster/diagnosis.h"
#include "cluster/world.h"

// Short ways to write the requests, policies and questions of the tests about sharing.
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

inline void restart(World& world) {
  world.restart_controller();
  for (const HostConfig& host : world.core().config().hosts) world.connect(host.name);
}

inline Diagnosis why(World& world, JobId job) {
  return diagnose(world.core(), {.id = job}, cluster::Effort::kSuggestions).value();
}

// "2 hours instead of 2 days: 0s"
inline std::vector<std::string> suggestions_of(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  lines.reserve(diagnosis.suggestions.size());
  for (const Suggestion& each : diagnosis.suggestions)
    lines.push_back(each.change + ": " + std::to_string((each.start - diagnosis.time) / Seconds(1)) + "s");
  return lines;
}

}  // namespace muster::test
