#include "supervisor/task_binding.h"

#include <algorithm>

#include <fmt/core.h>

namespace muster::supervisor {
namespace {

using Gpus = std::vector<std::uint32_t>;

Result<std::vector<launch::Cpus>> bind_cpus(const launch::Allotment& allotment, const Step& step,
                                            const HostShare& share, CpuBinding binding, launch::Cpus taken) {
  if (binding.unit == CpuUnit::kNone) return std::vector<launch::Cpus>(share.tasks);
  const Resources& asked = step.spec.resources;
  const auto even_part = static_cast<std::uint32_t>(count_of(share.cpus) / share.tasks);
  const std::uint32_t each = asked.cpus_per_gpu != 0 || step.spec.task_for_each_gpu ? even_part : asked.cpus_per_task;
  return launch::bind_tasks(
      launch::locate_cpus(allotment.limits ? launch::cpus_listed(allotment.limits->cpus) : launch::usable_cpus()),
      {.binding = std::move(binding),
       .order = step.spec.layout.sockets,
       .tasks = share.tasks,
       .cpus_per_task = std::max(each, 1U),
       .taken = std::move(taken)});
}

// All of them, for a task that may run anywhere or is near to none.
Gpus gpus_near(const launch::Cpus& cpus, const Gpus& all, const launch::Allotment& allotment) {
  Gpus near;
  for (const launch::HeldDevice& device : allotment.devices) {
    if (device.info.kind == kGpu && std::ranges::count(all, device.index) > 0 &&
        std::ranges::find_first_of(cpus, launch::cpus_listed(device.info.cpus)) != cpus.end())
      near.push_back(device.index);
  }
  return near.empty() ? all : near;
}

Result<Gpus> gpus_at(const std::vector<std::uint32_t>& places, const Gpus& all) {
  Gpus gpus;
  for (const std::uint32_t place : places) {
    if (place >= all.size()) {
      return fail(Errc::kBadValue, fmt::format("--gpu-bind names GPU {}, and the step has {} here", place, all.size()),
                  "count the step's GPUs on each host from 0");
    }
    gpus.push_back(all[place]);
  }
  return gpus;
}

Result<Gpus> bind_gpus(const JobContext& context, const Step& step, const GpuBinding& binding, TaskPlace place,
                       const launch::Cpus& cpus) {
  const Gpus all = gpus_of(step.allocation.at(place.node));
  if (all.empty()) return Gpus();
  switch (binding.kind) {
    case GpuBinding::Kind::kDefault: return gpus_of_task(context.job(), step, place);
    case GpuBinding::Kind::kClosest: return gpus_near(cpus, all, context.assignment.allotment);
    case GpuBinding::Kind::kSingle: return run_of_gpus(all, 1, place.local / std::max(binding.count, 1U));
    case GpuBinding::Kind::kPerTask: return run_of_gpus(all, binding.count, place.local);
    case GpuBinding::Kind::kListed:
      if (!binding.listed.empty()) return gpus_at(binding.listed[place.local % binding.listed.size()].values, all);
      break;
    case GpuBinding::Kind::kNone: break;
  }
  return Gpus();
}

}  // namespace

Result<std::vector<TaskBinding>> bind_step(const JobContext& context, const Step& step, const wire::StartTasks& request,
                                           launch::Cpus taken) {
  const HostShare& share = *share_on(step.allocation, context.assignment.host);
  const auto node = static_cast<std::uint32_t>(&share - step.allocation.data());
  MUSTER_ASSIGN(std::vector<launch::Cpus> cpus,
                bind_cpus(context.assignment.allotment, step, share, request.cpu_binding, std::move(taken)));
  std::vector<TaskBinding> bindings;
  for (std::uint32_t local = 0; local < share.tasks; ++local) {
    MUSTER_ASSIGN(Gpus gpus,
                  bind_gpus(context, step, request.gpu_binding, {.node = node, .local = local}, cpus[local]));
    bindings.push_back({.cpus = std::move(cpus[local]), .gpus = std::move(gpus)});
  }
  return bindings;
}

std::string describe_binding(const wire::StartTasks& request, const HostShare& share, std::uint32_t rank,
                             const TaskBinding& binding) {
  const auto line = [&](std::string_view option, std::string_view what, const std::vector<std::uint32_t>& numbers) {
    return fmt::format("{}: {}, task {}: {}\n", option, share.host, rank,
                       numbers.empty() ? "not bound" : fmt::format("{} {}", what, IndexSet(numbers).ranges()));
  };
  return (request.cpu_binding.verbose ? line("cpu-bind", "CPUs", binding.cpus) : "") +
         (request.gpu_binding.verbose ? line("gpu-bind", "GPUs", binding.gpus) : "");
}

}  // namespace muster::supervisor
