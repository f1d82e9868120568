#include "cli/submit/request_shape.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"

namespace muster::cli {
namespace {

bool is_gpu(const DeviceRequest& request) { return request.kind == kGpu; }

std::uint64_t count_gpus(const std::vector<DeviceRequest>& requests, DeviceScope scope) {
  std::uint64_t count = 0;
  for (const DeviceRequest& request : requests) count += is_gpu(request) && request.scope == scope ? request.count : 0;
  return count;
}

Result<std::uint32_t> product(std::uint64_t count, std::uint32_t factor, std::string_view option) {
  if (count <= limits::kCount && count * factor <= limits::kCount) return static_cast<std::uint32_t>(count * factor);
  return fail(Errc::kTooLarge, fmt::format("--{} comes to more than the limit of {}", option, limits::kCount),
              "ask for fewer");
}

// The variables of the enclosing job describe all of it, so they give way to a step that asks for a part.
void drop_inherited_counts(JobOptions& options) {
  Resources& resources = options.resources();
  const bool per_node = options.chosen("ntasks-per-node") || (options.chosen("nodes") && resources.tasks_per_node != 0);
  if (options.inherited("ntasks") && (per_node || (options.chosen("ntasks-per-gpu") && options.inherited("gpus"))))
    resources.tasks = 0;
  if (options.inherited("ntasks-per-node") && options.chosen("ntasks")) resources.tasks_per_node = 0;
  if (options.inherited("nodes") && options.chosen("ntasks") && options.chosen("ntasks-per-node")) {
    resources.min_nodes = resources.max_nodes = 0;
  }
}

void drop_inherited_devices(JobOptions& options) {
  const auto any_chosen = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) { return options.chosen(name); });
  };
  const bool own_devices = any_chosen({"gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"});
  const bool own_counts = any_chosen({"ntasks", "nodes", "ntasks-per-node"});
  if (options.inherited("gpus") && (own_devices || own_counts)) options.gpus.clear();
  if (options.inherited("ntasks-per-gpu") && own_devices) options.tasks_per_gpu = 0;
  if (!own_devices) return;
  if (options.inherited("gres")) options.gres.clear();
  if (options.inherited("gpus-per-node")) options.gpus_per_node.clear();
  if (options.inherited("gpus-per-task") && !options.chosen("tres-per-task")) options.gpus_per_task.clear();
}

// It prevails over a weaker source's request for GPUs. The controller refuses any other.
void apply_elastic_range(JobOptions& options) {
  constexpr Seconds kUsualInterval{300};
  if (!options.elastic_gpus) {
    if (options.elastic_interval)
      options.remarks.emplace_back("warning: --elastic-interval has no effect without --elastic-gpus");
    return;
  }
  const auto drop_if_weaker = [&](std::string_view option, std::vector<DeviceRequest>& requests) {
    if (options.sources.contains(option) && options.sources.at(option) < options.sources.at("elastic-gpus"))
      requests.clear();
  };
  drop_if_weaker("gres", options.gres);
  drop_if_weaker("gpus", options.gpus);
  drop_if_weaker("gpus-per-node", options.gpus_per_node);
  if (options.gpus_per_node.empty()) options.spec().record("gpus-per-node", "");
  const auto& [least, elasticity] = *options.elastic_gpus;
  options.gpus.push_back(least);
  options.resources().elasticity = elasticity;
  options.resources().elasticity->interval = options.elastic_interval.value_or(kUsualInterval);
  options.spec().wants_cpu_for_each_gpu = true;
  if (const std::uint32_t short_by = (elasticity.most_gpus - least.count) % elasticity.step; short_by != 0) {
    options.remarks.push_back(fmt::format("warning: in steps of {} from {}, the job gets {} GPUs at most",
                                          elasticity.step, least.count, elasticity.most_gpus - short_by));
  }
}

Result<> gather_devices(JobOptions& options) {
  if (!options.gpus_per_socket.empty()) {
    if (options.sockets_per_node == 0) {
      return fail(Errc::kBadValue,
                  "Invalid generic resource (gres) specification: --gpus-per-socket needs --sockets-per-node",
                  "add that, or use --gpus-per-node");
    }
    options.gpus_per_node = options.gpus_per_socket;
    for (DeviceRequest& request : options.gpus_per_node) {
      MUSTER_ASSIGN(request.count, product(request.count, options.sockets_per_node, "gpus-per-socket"));
    }
  }
  std::vector<DeviceRequest>& devices = options.resources().devices;
  devices = options.gres;
  if (!options.gpus_per_node.empty()) std::erase_if(devices, is_gpu);  // Two ways to say the same thing.
  for (const auto* more : {&options.gpus_per_node, &options.gpus, &options.gpus_per_task}) {
    devices.insert(devices.end(), more->begin(), more->end());
  }
  // A step that asks for no GPUs declines the job's, and a job its partition's default.
  if (options.job) return {};
  const auto is_none = [](const DeviceRequest& request) { return request.count == 0; };
  options.spec().declines_gpus = std::erase_if(devices, is_none) > 0 && devices.empty();
  return {};
}

// Derives tasks from GPUs, or GPUs from tasks.
Result<> apply_tasks_per_gpu(JobOptions& options) {
  constexpr std::string_view kOption = "ntasks-per-gpu";
  Resources& resources = options.resources();
  const std::uint32_t each = options.tasks_per_gpu;
  if (!options.gpus_per_task.empty()) {
    return fail(Errc::kBadValue, "--ntasks-per-gpu and --gpus-per-task are mutually exclusive", "keep one of them");
  }
  options.spec().record(kOption, std::to_string(each));
  const std::uint64_t in_all = count_gpus(resources.devices, DeviceScope::kPerJob);
  const std::uint64_t per_node = count_gpus(resources.devices, DeviceScope::kPerNode);
  if (options.inherited(kOption)) return {};  // The job has the counts already; the step only shares out its GPUs.
  if (resources.tasks != 0) {
    if (in_all != 0 || per_node != 0) return {};
    resources.devices.push_back(
        {.scope = DeviceScope::kPerJob, .kind = std::string(kGpu), .count = (resources.tasks + each - 1) / each});
  } else if (in_all != 0) {
    MUSTER_ASSIGN(resources.tasks, product(in_all, each, kOption));
  } else if (per_node != 0) {
    MUSTER_ASSIGN(resources.tasks_per_node, product(per_node, each, kOption));
  } else if (!options.job) {
    return fail(Errc::kBadValue, "Invalid generic resource (gres) specification: --ntasks-per-gpu has nothing to count",
                "add --gpus, --gres or --ntasks");
  }
  return {};
}

// The scheduler could divide too, but the job's SLURM_NTASKS is set only if the request has the count.
void count_tasks_by_gpus(Resources& resources) {
  const std::uint64_t each = count_gpus(resources.devices, DeviceScope::kPerTask);
  if (resources.tasks != 0 || each == 0) return;
  const std::uint64_t tasks = count_gpus(resources.devices, DeviceScope::kPerJob) / each;
  if (tasks <= limits::kCount) resources.tasks = static_cast<std::uint32_t>(tasks);
}

void drop_inherited_gpu_sizes(JobOptions& options) {
  Resources& resources = options.resources();
  if (std::ranges::any_of(resources.devices, [](const DeviceRequest& request) { return request.count > 0; })) return;
  if (options.inherited("cpus-per-gpu")) resources.cpus_per_gpu = 0;
  if (options.inherited("mem-per-gpu") && resources.memory.scope == MemoryScope::kPerGpu) resources.memory = {};
}

// The tasks are counted once the hosts are known, so what each needs is asked for each GPU.
void size_torch_workers(JobOptions& options) {
  Resources& resources = options.resources();
  if (options.job && options.chosen("cpus-per-task"))
    options.remarks.emplace_back(
        "warning: with --torch, --cpus-per-task has no effect: the workers share the job's CPUs");
  if (options.job || std::ranges::none_of(resources.devices, is_gpu)) return;
  if (resources.cpus_per_task != 0) resources.cpus_per_gpu = std::exchange(resources.cpus_per_task, 0);
  options.spec().wants_cpu_for_each_gpu = true;
}

void fit_nodes_to_tasks(JobOptions& options) {
  Resources& resources = options.resources();
  if (options.use_min_nodes) resources.max_nodes = resources.min_nodes;
  if (resources.tasks == 0) return;
  if (resources.tasks < resources.min_nodes && options.chosen("nodes")) {
    if (options.inherited("ntasks")) {
      resources.tasks = resources.min_nodes;
    } else {
      options.remarks.push_back(fmt::format("warning: can't run {0} processes on {1} nodes; using {0} nodes",
                                            resources.tasks, resources.min_nodes));
    }
  }
  resources.min_nodes = std::min(resources.min_nodes, resources.tasks);
  resources.max_nodes = std::min(resources.max_nodes, resources.tasks);
}

// As in Slurm, a step's count of tasks outranks a number for each node that cannot hold them.
void fit_tasks_per_node(JobOptions& options) {
  Resources& resources = options.resources();
  const std::uint64_t room = std::uint64_t{resources.tasks_per_node} * resources.max_nodes;
  if (room == 0 || resources.tasks <= room) return;
  if (options.chosen("ntasks-per-node")) {
    options.remarks.push_back(fmt::format("warning: ignoring --ntasks-per-node={}, which is too few for {} tasks",
                                          resources.tasks_per_node, resources.tasks));
  }
  resources.tasks_per_node = 0;
}

}  // namespace

Result<> settle_shape(JobOptions& options) {
  drop_inherited_counts(options);
  drop_inherited_devices(options);
  apply_elastic_range(options);
  MUSTER_TRY(gather_devices(options));
  if (options.tasks_per_gpu != 0) MUSTER_TRY(apply_tasks_per_gpu(options));
  count_tasks_by_gpus(options.resources());
  drop_inherited_gpu_sizes(options);
  if (options.has_task_for_each_gpu()) size_torch_workers(options);
  fit_nodes_to_tasks(options);
  if (options.job) fit_tasks_per_node(options);
  return {};
}

}  // namespace muster::cli
