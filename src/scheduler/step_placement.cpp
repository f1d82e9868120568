#include "scheduler/step_placement.h"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/placement.h"

namespace muster {
namespace {

// A job's share of one host, seen as a small host of its own.
struct Slice {
  HostIndex index{};
  const HostShare* share{};
  HostConfig host;
  Room whole;
  Room free;
};

// A step that names no devices or memory sees all of the job's, and keeps no other step from them.
void subtract(const Step& step, Slice& slice) {
  const HostShare* held = share_on(step.allocation, slice.host.name);
  if (held == nullptr || held->released || step.id == StepId::kBatch || step.spec.overlap) return;
  slice.free.cpus -= held->cpus;
  if (held->memory < slice.share->memory) slice.free.memory -= held->memory;
  if (step.spec.resources.devices.empty()) return;
  for (std::size_t i = 0; i < slice.free.devices.size(); ++i) {
    const auto device = std::ranges::find(held->devices, slice.share->devices[i].index, &DeviceShare::index);
    if (device != held->devices.end()) slice.free.devices[i] -= device->amount;
  }
}

// With the distances between the job's own devices, so that its steps get near ones too.
void add_devices(Slice& slice, const HostConfig& host) {
  slice.host.shards_per_gpu = host.shards_per_gpu;
  for (const DeviceShare& held : slice.share->devices) {
    Device& device = slice.host.devices.emplace_back(Device{.kind = held.kind, .type = held.type, .id = held.id});
    slice.whole.devices.push_back(held.amount);
    if (held.index >= host.devices.size()) continue;
    const std::vector<Distance>& known = host.devices[held.index].distances;
    for (const DeviceShare& other : slice.share->devices) {
      if (other.index < known.size()) device.distances.push_back(known[other.index]);
    }
  }
}

std::vector<Slice> slices_of(const StepSpec& spec, const Job& job, std::span<const Step* const> others,
                             const Inventory& inventory) {
  std::vector<Slice> slices;
  for (std::size_t i = spec.relative.value_or(0); i < job.allocation.size(); ++i) {
    const HostShare& share = job.allocation[i];
    if (share.released) continue;
    Slice slice{.index = *inventory.index_of(share.host),
                .share = &share,
                .host = {.name = share.host, .cpus = share.cpus, .memory = share.memory}};
    slice.whole = Room::all_of(slice.host);
    add_devices(slice, inventory.hosts()[slice.index].config);
    slice.free = slice.whole;
    for (const Step* other : spec.overlap ? others.first(0) : others) subtract(*other, slice);
    slices.push_back(std::move(slice));
  }
  return slices;
}

// With --cpus-per-task and no count of tasks anywhere, a step has as many as fit on each host.
std::uint32_t tasks_that_fit(const Resources& asked, const Resources& of_job, std::span<const Slice> slices) {
  const auto per_task = [](const DeviceRequest& request) { return request.scope == DeviceScope::kPerTask; };
  if (asked.cpus_per_task == 0 || of_job.tasks != 0 || slices.empty() || std::ranges::any_of(asked.devices, per_task)) {
    return 0;
  }
  const auto smallest = std::ranges::min_element(slices, {}, [](const Slice& slice) { return slice.share->cpus; });
  return static_cast<std::uint32_t>(count_of(smallest->share->cpus)) / asked.cpus_per_task;
}

// What the step must take from its job, whether or not that fits.
Resources with_job_shape(Resources asked, const Job& job, std::span<const Slice> slices) {
  const Resources& of_job = job.spec->resources;
  const auto hosts = static_cast<std::uint32_t>(slices.size());
  const bool names_hosts = asked.min_nodes != 0 || !asked.required_hosts.empty();
  if (asked.tasks == 0 && asked.tasks_per_node == 0 && of_job.tasks_per_node == 0) {
    if (const std::uint32_t fitting = tasks_that_fit(asked, of_job, slices); fitting > 1) {
      asked.tasks_per_node = fitting;
    } else if (!names_hosts || asked.min_nodes == hosts) {
      for (const Slice& slice : slices) asked.tasks += slice.share->tasks;
    }
  }
  if (!names_hosts) {
    asked.min_nodes = 1;
    asked.max_nodes = hosts;
  }
  asked.overcommit = asked.overcommit || of_job.overcommit;
  asked.exclusive = false;
  return asked;
}

// What it takes too if it can, so that `srun -n 4` still works in a job of one task with four CPUs.
Resources with_job_sizes(Resources asked, const Job& job) {
  const Resources& of_job = job.spec->resources;
  if (asked.tasks_per_node == 0) asked.tasks_per_node = of_job.tasks_per_node;
  if (asked.cpus_per_task == 0) asked.cpus_per_task = of_job.cpus_per_task;
  if (asked.devices.empty()) {
    std::ranges::copy_if(of_job.devices, std::back_inserter(asked.devices),
                         [](const DeviceRequest& request) { return request.scope == DeviceScope::kPerTask; });
  }
  return asked;
}

Result<Demand> step_demand(const Resources& asked, TaskLayout layout, const Job& job, const Inventory& inventory) {
  MUSTER_ASSIGN(Demand demand, make_demand(asked, inventory));
  const bool whole_of_job =
      asked.memory.scope == MemoryScope::kDefault ||
      (asked.memory.scope == MemoryScope::kPerNode && asked.memory == job.spec->resources->memory);
  if (whole_of_job || asked.memory.amount.value == 0) demand.memory = {.scope = MemoryScope::kPerCpu};
  demand.spread = layout.packed ? Spread::kFillFirst : Spread::kEven;
  demand.in_host_order = true;
  return demand;
}

std::optional<Allocation> place_in(std::span<const Slice> slices, Room Slice::* room, const Demand& demand) {
  std::vector<Offer> offers;
  for (const Slice& slice : slices)
    offers.push_back({.index = slice.index, .host = &slice.host, .room = &(slice.*room)});
  return place(demand, offers);
}

// The devices that come with a whole host, beyond those that the job asked for, go only to steps that ask.
std::vector<DeviceShare> requested_devices(const Resources& of_job, const HostShare& share) {
  if (!of_job.exclusive) return share.devices;
  std::map<std::string_view, std::size_t> wanted;
  for (const DeviceRequest& request : of_job.devices) {
    if (request.kind == kShard) {
      ++wanted[kGpu];
    } else {
      wanted[request.kind] += request.count * std::size_t{request.scope == DeviceScope::kPerTask ? share.tasks : 1};
    }
  }
  std::vector<DeviceShare> devices;
  for (const DeviceShare& device : share.devices) {
    if (wanted[device.kind] == 0) continue;
    --wanted[device.kind];
    devices.push_back(device);
  }
  return devices;
}

// Turns a share of a slice into one of the real host, and adds what the step takes without asking.
void widen(HostShare& share, const Slice& slice, const StepSpec& spec, const Job& job) {
  for (DeviceShare& device : share.devices) device.index = slice.share->devices[device.index].index;
  if (spec.resources.devices.empty()) share.devices = requested_devices(job.spec->resources, *slice.share);
  if (!spec.exact) {
    share.cpus = slice.free.cpus;
    const MemoryRequest& asked = spec.resources.memory;
    if (asked.scope == MemoryScope::kPerCpu)
      share.memory = std::min(asked.amount * count_of(share.cpus), slice.free.memory);
  }
  if (spec.task_for_each_gpu && count_gpus(share) > 0) share.tasks = count_gpus(share);
  if (share.memory.value == 0) share.memory = slice.share->memory;
}

std::unexpected<Error> too_large_for(const Job& job, Demand demand, std::span<const Slice> slices) {
  const auto fits = [&] { return place_in(slices, &Slice::whole, demand).has_value(); };
  const auto phrase = [&]() -> std::string_view {
    demand.memory = {.scope = MemoryScope::kPerCpu};
    if (fits()) return "Memory required by task is not available";
    demand.devices_per_node.clear();
    demand.devices_per_job = demand.devices_per_task = std::nullopt;
    if (fits()) return "Invalid generic resource (gres) specification";
    demand.overcommit = true;
    demand.cpus_per_task = 1;
    return fits() ? "More processors requested than permitted" : "Requested node configuration is not available";
  };
  const Totals has = totals_of(job.allocation);
  if (demand.min_nodes > has.nodes) {
    return fail(Errc::kNeverFits, fmt::format("Only allocated {} nodes asked for {}", has.nodes, demand.min_nodes),
                "lower the step's --nodes");
  }
  return fail(Errc::kNeverFits, fmt::format("{}: the step asks for more than its job has", phrase()),
              fmt::format("the job has {} CPUs, {} of memory and {} GPUs on {}", count_of(has.cpus),
                          format_memory(has.memory), has.gpus, hostlist_of(job.allocation)));
}

}  // namespace

Result<Allocation> place_step(StepSpec& spec, const Job& job, std::span<const Step* const> others,
                              const Inventory& inventory) {
  const std::vector<Slice> slices = slices_of(spec, job, others, inventory);
  const Resources plain = with_job_shape(spec.resources, job, slices);
  Resources asked = with_job_sizes(plain, job);
  Result<Demand> demand = step_demand(asked, spec.layout, job, inventory);
  if (!demand || !place_in(slices, &Slice::whole, *demand)) {
    asked = plain;
    MUSTER_ASSIGN(demand, step_demand(asked, spec.layout, job, inventory));
    if (!place_in(slices, &Slice::whole, *demand)) return too_large_for(job, *demand, slices);
  }

  // A step with no task count of its own gets its tasks from its hosts, so it waits for all of them.
  if (asked.tasks == 0) demand->min_nodes = totals_of(*place_in(slices, &Slice::whole, *demand)).nodes;
  auto allocation = place_in(slices, &Slice::free, *demand);
  if (!allocation) {
    return fail(Errc::kBusy, "Requested nodes are busy: other steps of the job hold what this one needs",
                "wait for them, or share with --overlap");
  }
  spec.resources = std::move(asked);
  for (HostShare& share : *allocation) {
    widen(share, *std::ranges::find_if(slices, [&](const Slice& s) { return s.host.name == share.host; }), spec, job);
  }
  return *std::move(allocation);
}

}  // namespace muster
