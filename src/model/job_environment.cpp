#include "model/job_environment.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"

namespace muster {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr std::array kVendorVariables{"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES",
                                      "ZE_AFFINITY_MASK"};

// These list what Muster has set, so that a step or job within the process can tell that from the user's own choice.
constexpr std::string_view kDeviceSettings = "MUSTER_DEVICE_SETTINGS";
constexpr std::string_view kDefaults = "MUSTER_DEFAULTS";

constexpr std::array kShapeVariables{"SLURM_NNODES", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_TASKS_PER_NODE"};

// Those that only some jobs get, or only steps: the rest are always overwritten.
constexpr std::array kOccasionalVariables{"MUSTER_DEVICES",
                                          "MUSTER_GPUS",
                                          "SLURM_GPU_BIND",
                                          "SLURMD_NODENAME",
                                          "SLURM_ARBITRARY_NODELIST",
                                          "SLURM_ARRAY_JOB_ID",
                                          "SLURM_ARRAY_TASK_COUNT",
                                          "SLURM_ARRAY_TASK_ID",
                                          "SLURM_ARRAY_TASK_MAX",
                                          "SLURM_ARRAY_TASK_MIN",
                                          "SLURM_ARRAY_TASK_STEP",
                                          "SLURM_CPUS_ON_NODE",
                                          "SLURM_CPUS_PER_GPU",
                                          "SLURM_CPUS_PER_TASK",
                                          "SLURM_DISTRIBUTION",
                                          "SLURM_DIST_PLANESIZE",
                                          "SLURM_GPUS",
                                          "SLURM_GPUS_ON_NODE",
                                          "SLURM_GPUS_PER_NODE",
                                          "SLURM_GPUS_PER_TASK",
                                          "SLURM_GTIDS",
                                          "SLURM_JOB_ACCOUNT",
                                          "SLURM_JOB_GPUS",
                                          "SLURM_JOB_QOS",
                                          "SLURM_JOB_RESERVATION",
                                          "SLURM_LOCALID",
                                          "SLURM_MEM_PER_CPU",
                                          "SLURM_MEM_PER_GPU",
                                          "SLURM_MEM_PER_NODE",
                                          "SLURM_NODEID",
                                          "SLURM_NPROCS",
                                          "SLURM_NTASKS",
                                          "SLURM_NTASKS_PER_CORE",
                                          "SLURM_NTASKS_PER_GPU",
                                          "SLURM_NTASKS_PER_NODE",
                                          "SLURM_NTASKS_PER_SOCKET",
                                          "SLURM_OVERCOMMIT",
                                          "SLURM_PROCID",
                                          "SLURM_RESTART_COUNT",
                                          "SLURM_SHARDS_ON_NODE",
                                          "SLURM_STEPID",
                                          "SLURM_STEP_GPUS",
                                          "SLURM_STEP_ID",
                                          "SLURM_STEP_NODELIST",
                                          "SLURM_STEP_NUM_NODES",
                                          "SLURM_STEP_NUM_TASKS",
                                          "SLURM_STEP_TASKS_PER_NODE",
                                          "SLURM_TASK_PID",
                                          "SLURM_THREADS_PER_CORE"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRecordedVariables{{
    {"gpu-bind", "SLURM_GPU_BIND"},
    {"qos", "SLURM_JOB_QOS"},
    {"reservation", "SLURM_JOB_RESERVATION"},
    {"ntasks-per-core", "SLURM_NTASKS_PER_CORE"},
    {"ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"},
    {"ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET"},
    {"threads-per-core", "SLURM_THREADS_PER_CORE"},
}};

void put(Environment& environment, Names names, const auto& value) {
  const std::string text = fmt::format("{}", value);
  for (const std::string_view name : names) environment.set(name, text);
}

template <class Value>
void put_if_given(Environment& environment, std::string_view name, const Value& value) {
  if (value != Value{}) put(environment, {name}, value);
}

std::string per_host(const Allocation& allocation, std::uint32_t (*count)(const HostShare&)) {
  std::vector<std::uint32_t> counts;
  std::ranges::transform(allocation, std::back_inserter(counts), count);
  return compress_counts(counts);
}

std::uint32_t tasks_of(const HostShare& share) { return share.tasks; }
std::uint32_t cpus_of(const HostShare& share) { return static_cast<std::uint32_t>(count_of(share.cpus)); }

bool counts_tasks(const Resources& resources) {
  return resources.tasks != 0 || resources.tasks_per_node != 0 ||
         std::ranges::count(resources.devices, DeviceScope::kPerTask, &DeviceRequest::scope) > 0;
}

// A job with no count of tasks has room for as many as its CPUs hold, and mpirun starts that many.
std::string task_slots(const Job& job) {
  const Resources& resources = job.spec->resources;
  if (counts_tasks(resources)) return per_host(job.allocation, tasks_of);
  std::vector<std::uint32_t> counts;
  for (const HostShare& share : job.allocation) {
    counts.push_back(std::max(cpus_of(share) / std::max(resources.cpus_per_task, 1U), share.tasks));
  }
  return compress_counts(counts);
}

void set_visible_gpus(Environment& environment, std::string_view slurm_name, std::span<const std::uint32_t> gpus) {
  if (gpus.empty()) return;
  const std::string list = fmt::format("{}", fmt::join(gpus, ","));
  environment.set(slurm_name, list);
  for (const char* name : kVendorVariables) environment.set(name, list);
}

// "a100:2,1", as the option was written.
std::string gpu_request(const Resources& resources, DeviceScope scope) {
  std::vector<std::string> parts;
  for (const DeviceRequest& request : resources.devices) {
    if (request.kind != kGpu || request.scope != scope || request.count == 0) continue;
    parts.push_back(fmt::format("{}{}{}", request.type, request.type.empty() ? "" : ":", request.count));
  }
  return join(parts, ",");
}

std::uint32_t gpus_per_task(const Resources& resources) {
  std::uint32_t count = 0;
  for (const DeviceRequest& request : resources.devices) {
    if (request.kind == kGpu && request.scope == DeviceScope::kPerTask) count += request.count;
  }
  return count;
}

void set_memory(Environment& environment, const MemoryRequest& memory) {
  if (memory.scope == MemoryScope::kDefault) return;
  const auto choose = [&](MemoryScope scope, std::string_view name) {
    if (memory.scope == scope) {
      put(environment, {name}, memory.amount.value);
    } else {
      environment.unset(name);
    }
  };
  choose(MemoryScope::kPerNode, "SLURM_MEM_PER_NODE");
  choose(MemoryScope::kPerCpu, "SLURM_MEM_PER_CPU");
  choose(MemoryScope::kPerGpu, "SLURM_MEM_PER_GPU");
}

void set_request(Environment& environment, const Resources& resources, TaskLayout layout) {
  put_if_given(environment, "SLURM_NTASKS_PER_NODE", resources.tasks_per_node);
  put_if_given(environment, "SLURM_CPUS_PER_TASK", resources.cpus_per_task);
  put_if_given(environment, "SLURM_CPUS_PER_GPU", resources.cpus_per_gpu);
  put_if_given(environment, "SLURM_GPUS", gpu_request(resources, DeviceScope::kPerJob));
  put_if_given(environment, "SLURM_GPUS_PER_TASK", gpu_request(resources, DeviceScope::kPerTask));
  put_if_given(environment, "SLURM_OVERCOMMIT", resources.overcommit ? 1 : 0);
  set_memory(environment, resources.memory);

  constexpr auto kOfHosts = std::to_array<std::string_view>({"*", "block", "cyclic", "plane", "arbitrary"});
  constexpr auto kOfSockets = std::to_array<std::string_view>({"", ":block", ":cyclic", ":fcyclic"});
  const std::string distribution =
      fmt::format("{}{}{}", kOfHosts.at(std::to_underlying(layout.distribution) % kOfHosts.size()),
                  kOfSockets.at(std::to_underlying(layout.sockets) % kOfSockets.size()), layout.packed ? ",Pack" : "");
  if (distribution != "*") environment.set("SLURM_DISTRIBUTION", distribution);
  put_if_given(environment, "SLURM_DIST_PLANESIZE", layout.plane_size);
  put_if_given(environment, "SLURM_ARBITRARY_NODELIST", resources.task_hosts);
}

void set_array(Environment& environment, const ArrayTasks& array) {
  put(environment, {"SLURM_ARRAY_JOB_ID"}, array.array_id);
  put(environment, {"SLURM_ARRAY_TASK_ID"}, array.tasks.front());
  put(environment, {"SLURM_ARRAY_TASK_MIN"}, array.min);
  put(environment, {"SLURM_ARRAY_TASK_MAX"}, array.max);
  put(environment, {"SLURM_ARRAY_TASK_STEP"}, array.stride);
  put(environment, {"SLURM_ARRAY_TASK_COUNT"}, array.count);
}

void set_host(Environment& environment, const Job& job, const HostShare& share, std::uint32_t node) {
  put(environment, {"SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR"}, share.host);
  put(environment, {"SLURM_NODEID"}, node);
  put(environment, {"SLURM_CPUS_ON_NODE"}, cpus_of(share));
  put(environment, {"SLURM_JOB_UID"}, job.uid);
  put(environment, {"SLURM_JOB_GID"}, job.gid);
  put_if_given(environment, "SLURM_GPUS_ON_NODE", gpus_of(share).size());
  std::uint32_t shards = 0;
  for (const DeviceShare& device : share.devices) shards += device.shards;
  put_if_given(environment, "SLURM_SHARDS_ON_NODE", shards);
  environment.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
  environment.set("SLURM_PRIO_PROCESS", "0");
  if (!environment.get("TMPDIR")) environment.set("TMPDIR", "/tmp");
}

// A list's entries are parted by semicolons.
std::string as_listed(std::string_view value) {
  std::string listed(value);
  std::ranges::replace(listed, ';', ',');
  return listed;
}

void forget_enclosing_job(Environment& environment) {
  // Without a job around them, these are the user's own choice.
  if (environment.get("SLURM_GPUS_ON_NODE")) {
    for (const char* name : kVendorVariables) environment.unset(name);
  }
  for (const char* name : kOccasionalVariables) environment.unset(name);
  for (const std::string_view list : {kDeviceSettings, kDefaults}) {
    const std::string settings(environment.get(list).value_or(""));
    for (const std::string_view setting : split(settings, ';')) {
      if (const auto [name, value] = cut(setting, '='); as_listed(environment.get(name).value_or("")) == value)
        environment.unset(name);
    }
    environment.unset(list);
  }
}

void set_and_list(Environment& environment, std::string_view list, std::string_view name, std::string_view value) {
  environment.set(name, value);
  const auto before = environment.get(list);
  environment.set(list, fmt::format("{}{}{}={}", before.value_or(""), before ? ";" : "", name, as_listed(value)));
}

void set_for_devices(Environment& environment, std::string_view name, std::string_view value) {
  if (environment.get(name) != value) set_and_list(environment, kDeviceSettings, name, value);
}

// A runtime counts the GPUs that it can open. How CUDA counts beside a MIG slice depends on the driver.
std::string list_gpus(Vendor vendor, std::span<const DeviceInfo> devices, std::span<const std::string> left_out,
                      bool renumbered) {
  const auto is_slice = [](const DeviceInfo& device) { return !device.parent.empty(); };
  const bool sliced = vendor == Vendor::kNvidia && std::ranges::any_of(devices, is_slice);
  std::vector<std::string> names;
  std::size_t place = 0;
  for (const DeviceInfo& device : devices) {
    if (device.kind != kGpu || device.vendor != vendor) continue;
    std::string name = renumbered ? std::to_string(place++) : device.selector;
    if (sliced) name = is_slice(device) ? device.selector : device.id;
    if (std::ranges::count(left_out, device.id) == 0) names.push_back(std::move(name));
  }
  return join(names, ",");
}

void set_ports(Environment& environment, std::span<const DeviceInfo> devices) {
  std::vector<std::string> ports;
  for (const DeviceInfo& device : devices) {
    if (device.kind == kRdma) ports.push_back(device.selector);
  }
  if (ports.empty()) return;
  const std::string list = join(ports, ",");
  if (!environment.get("NCCL_IB_HCA")) set_for_devices(environment, "NCCL_IB_HCA", "=" + list);
  if (!environment.get("UCX_NET_DEVICES")) set_for_devices(environment, "UCX_NET_DEVICES", list);
}

}  // namespace

void Environment::set_default(std::string_view name, std::string_view value) {
  if (!get(name)) set_for_now(name, value);
}

void Environment::set_for_now(std::string_view name, std::string_view value) {
  set_and_list(*this, kDefaults, name, value);
}

void Environment::merge(std::span<const std::string> entries) {
  for (const std::string& entry : entries) {
    if (const auto [name, value] = cut(entry, '='); value && !name.empty()) set(name, *value);
  }
}

std::vector<std::string> Environment::entries() const {
  std::vector<std::string> entries;
  entries.reserve(values_.size());
  for (const auto& [name, value] : values_) {
    std::string& entry = entries.emplace_back();
    entry.reserve(name.size() + 1 + value.size());
    entry.append(name).append("=").append(value);
  }
  return entries;
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

void Environment::set(std::string_view name, std::string_view value) { values_[std::string(name)] = value; }

void Environment::unset(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) values_.erase(found);
}

void set_job_variables(Environment& environment, const Job& job, std::string_view cluster) {
  forget_enclosing_job(environment);
  const JobSpec& spec = *job.spec;
  put(environment, {"SLURM_JOB_ID", "SLURM_JOBID"}, job.id);
  put(environment, {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}, hostlist_of(job.allocation));
  put(environment, {"SLURM_JOB_NUM_NODES", "SLURM_NNODES"}, job.allocation.size());
  environment.set("SLURM_CLUSTER_NAME", cluster);
  environment.set("SLURM_JOB_NAME", spec.name);
  environment.set("SLURM_JOB_PARTITION", job.partition);
  environment.set("SLURM_JOB_CPUS_PER_NODE", per_host(job.allocation, cpus_of));
  environment.set("SLURM_TASKS_PER_NODE", task_slots(job));
  environment.set("SLURM_NODE_ALIASES", "(null)");
  environment.set("SLURM_SUBMIT_HOST", spec.submit_host);
  // Only the submitting command knows its folder, which --chdir makes differ from the job's.
  if (!environment.get("SLURM_SUBMIT_DIR")) environment.set("SLURM_SUBMIT_DIR", spec.work_dir);

  if (counts_tasks(spec.resources)) {
    put(environment, {"SLURM_NTASKS", "SLURM_NPROCS"}, totals_of(job.allocation).tasks);
  }
  set_request(environment, spec.resources, spec.layout);
  if (spec.resources->elasticity) put(environment, {"SLURM_GPUS"}, totals_of(job.allocation).gpus);
  put_if_given(environment, "SLURM_GPUS_PER_NODE", spec.recorded_value("gpus-per-node"));
  put_if_given(environment, "MUSTER_GPUS", totals_of(job.allocation).gpus);
  put_if_given(environment, "SLURM_JOB_ACCOUNT", spec.account);
  put_if_given(environment, "SLURM_RESTART_COUNT", job.attempt);
  for (const auto& [option, name] : kRecordedVariables) put_if_given(environment, name, spec.recorded_value(option));
  if (job.array) set_array(environment, *job.array);
}

void set_batch_variables(Environment& environment, const Job& job, std::string_view cluster) {
  set_job_variables(environment, job, cluster);
  const HostShare& share = job.allocation.front();
  set_host(environment, job, share, 0);
  set_visible_gpus(environment, "SLURM_JOB_GPUS", gpus_of(share));
  put(environment, {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS"}, 0);
  environment.set("ENVIRONMENT", "BATCH");
  environment.set("HOSTNAME", share.host);
  if (job.spec->resources->memory.scope == MemoryScope::kDefault) {
    put_if_given(environment, "SLURM_MEM_PER_CPU", share.memory.value / std::max(cpus_of(share), 1U));
  }
}

void set_visit_variables(Environment& environment, const Job& job, std::string_view cluster, std::string_view host) {
  set_job_variables(environment, job, cluster);
  const HostShare* share = share_on(job.allocation, host);
  set_host(environment, job, *share, static_cast<std::uint32_t>(share - job.allocation.data()));
  set_visible_gpus(environment, "SLURM_JOB_GPUS", gpus_of(*share));
  environment.set("HOSTNAME", host);
}

void set_step_variables(Environment& environment, const Job& job, const Step& step, std::string_view cluster,
                        std::uint32_t node, bool keep_job_shape) {
  std::vector<std::string> kept;
  for (const char* name : kShapeVariables) {
    const auto value = environment.get(name);
    if (keep_job_shape && value) kept.push_back(fmt::format("{}={}", name, *value));
  }

  set_job_variables(environment, job, cluster);
  set_request(environment, step.spec.resources, step.spec.layout);
  const HostShare& share = step.allocation.at(node);
  set_host(environment, job, share, node);
  set_visible_gpus(environment, "SLURM_STEP_GPUS", gpus_of(share));
  if (const HostShare* held = share_on(job.allocation, share.host); held && job.spec->kind == JobKind::kBatch) {
    put_if_given(environment, "SLURM_JOB_GPUS", fmt::format("{}", fmt::join(gpus_of(*held), ",")));
  }

  put(environment, {"SLURM_STEP_ID", "SLURM_STEPID"}, step.id);
  put(environment, {"SLURM_STEP_NUM_NODES", "SLURM_NNODES"}, step.allocation.size());
  put(environment, {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS"}, totals_of(step.allocation).tasks);
  put(environment, {"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"}, per_host(step.allocation, tasks_of));
  environment.set("SLURM_STEP_NODELIST", hostlist_of(step.allocation));
  const auto ranks = assign_ranks(step);
  environment.set("SLURM_GTIDS", fmt::format("{}", fmt::join(ranks[node], ",")));
  environment.merge(kept);
}

void set_task_variables(Environment& environment, TaskPlace place, std::span<const std::uint32_t> own_gpus) {
  put(environment, {"SLURM_PROCID"}, place.rank);
  put(environment, {"SLURM_LOCALID"}, place.local);
  set_visible_gpus(environment, "SLURM_STEP_GPUS", own_gpus);
}

std::vector<std::uint32_t> gpus_of(const HostShare& share) {
  std::vector<std::uint32_t> indices;
  for (const DeviceShare& device : share.devices) {
    if (device.kind == kGpu) indices.push_back(device.index);
  }
  std::ranges::sort(indices);
  return indices;
}

std::vector<std::uint32_t> run_of_gpus(std::span<const std::uint32_t> gpus, std::size_t count, std::size_t turn) {
  std::vector<std::uint32_t> run(std::min(count, gpus.size()));
  for (std::size_t i = 0; i < run.size(); ++i) run[i] = gpus[((turn * run.size()) + i) % gpus.size()];
  return run;
}

std::vector<std::uint32_t> gpus_of_task(const Job& job, const Step& step, TaskPlace place) {
  const Resources& asked = step.spec.resources.devices.empty() ? *job.spec->resources : step.spec.resources;
  const std::vector<std::uint32_t> gpus = gpus_of(step.allocation.at(place.node));
  return step.spec.tasks_per_gpu != 0 ? run_of_gpus(gpus, 1, place.local / step.spec.tasks_per_gpu)
                                      : run_of_gpus(gpus, gpus_per_task(asked), place.local);
}

void set_device_variables(Environment& environment, std::span<const DeviceInfo> devices,
                          std::span<const std::string> left_to_other_tasks, bool renumbered) {
  std::vector<std::string> ids;
  for (const DeviceInfo& device : devices) {
    if (std::ranges::count(left_to_other_tasks, device.id) > 0) continue;
    ids.push_back(device.id);
    for (const std::string& setting : device.environment) {
      if (const auto [name, value] = cut(setting, '='); value) set_for_devices(environment, name, *value);
    }
  }
  environment.set("MUSTER_DEVICES", join(ids, ","));
  set_ports(environment, devices);

  const std::string nvidia = list_gpus(Vendor::kNvidia, devices, left_to_other_tasks, renumbered);
  const std::string amd = list_gpus(Vendor::kAmd, devices, left_to_other_tasks, renumbered);
  if (nvidia.empty() && amd.empty()) return;
  // HIP obeys CUDA's variable too, and would filter a second time.
  for (const char* name : kVendorVariables) environment.unset(name);
  put_if_given(environment, "ROCR_VISIBLE_DEVICES", amd);
  put_if_given(environment, "CUDA_VISIBLE_DEVICES", nvidia);
  if (!nvidia.empty()) set_for_devices(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

std::string compress_counts(std::span<const std::uint32_t> counts) {
  std::vector<std::string> parts;
  for (auto run = counts.begin(); run != counts.end();) {
    const auto end = std::find_if(run, counts.end(), [&](std::uint32_t count) { return count != *run; });
    parts.push_back(end - run == 1 ? fmt::format("{}", *run) : fmt::format("{}(x{})", *run, end - run));
    run = end;
  }
  return join(parts, ",");
}

}  // namespace muster
