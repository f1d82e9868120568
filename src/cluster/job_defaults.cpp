#include "cluster/job_defaults.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::cluster {

void add_defaults(JobSpec& spec, const PartitionPolicy& partition) {
  Resources& resources = spec.resources.edit();
  if (partition.default_gpus > 0 && resources.devices.empty() && !spec.declines_gpus) {
    resources.devices.push_back({.kind = std::string(kGpu), .count = partition.default_gpus});
    spec.defaulted.gpus = true;
  }
  // A shard is not a GPU's worth, and a job with whole hosts has all that there is.
  const auto is_gpu = [](const DeviceRequest& request) { return request.kind == kGpu && request.count > 0; };
  if (resources.exclusive || std::ranges::none_of(resources.devices, is_gpu)) return;
  const bool names_cpus = resources.cpus_per_task > 0 || resources.cpus_per_gpu > 0 || resources.min_cpus_per_node > 0;
  if ((partition.default_cpus_per_gpu > 0 || spec.wants_cpu_for_each_gpu) && !names_cpus) {
    resources.cpus_per_gpu = std::max(partition.default_cpus_per_gpu, 1U);
    spec.defaulted.cpus = true;
  }
  if (partition.default_mebibytes_per_gpu > 0 && resources.memory.scope == MemoryScope::kDefault) {
    resources.memory = {.scope = MemoryScope::kPerGpu, .amount = {partition.default_mebibytes_per_gpu}};
    spec.defaulted.memory = true;
  }
}

void forget_default_terms(JobSpec& spec) {
  if (std::exchange(spec.defaulted.account, false)) spec.account.clear();
  if (std::exchange(spec.defaulted.qos, false)) spec.record("qos", "");
  if (std::exchange(spec.defaulted.time_limit, false)) spec.time_limit.reset();
}

void forget_default_sizes(JobSpec& spec) {
  if (std::exchange(spec.defaulted.gpus, false)) spec.resources.edit().devices.clear();
  if (std::exchange(spec.defaulted.cpus, false)) spec.resources.edit().cpus_per_gpu = 0;
  if (std::exchange(spec.defaulted.memory, false)) spec.resources.edit().memory = {};
}

std::string describe_default_sizes(const JobSpec& spec) {
  const Resources& resources = spec.resources;
  std::vector<std::string> options;
  if (spec.defaulted.gpus)
    options.push_back(fmt::format("--gres=gpu:{} (--gres=none asks for no GPU)", resources.devices.front().count));
  if (spec.defaulted.cpus) options.push_back(fmt::format("--cpus-per-gpu={}", resources.cpus_per_gpu));
  if (spec.defaulted.memory) options.push_back("--mem-per-gpu=" + format_memory(resources.memory.amount));
  if (options.empty()) return {};
  return fmt::format("unless you say otherwise, {} adds {}", resources.partitions.front(), join(options, " "));
}

}  // namespace muster::cluster
