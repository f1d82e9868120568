#pragma once

#include <span>
#include <vector>

#include "model/binding.h"
#include "model/job_spec.h"

namespace muster::launch {

// The kernel's numbers for hardware threads.
using Cpus = std::vector<std::uint32_t>;

// From "0-3,8"; none if that cannot be read.
[[nodiscard]] Cpus cpus_listed(std::string_view list);

// Those that this process may run on, in order.
[[nodiscard]] Cpus usable_cpus();
[[nodiscard]] Result<> run_only_on(const Cpus& cpus);

struct CpuPlace {
  std::uint32_t cpu{};
  std::uint32_t core{};  // Its first thread.
  std::uint32_t socket{};
  std::uint32_t numa_node{};
};

[[nodiscard]] std::vector<CpuPlace> locate_cpus(const Cpus& cpus);

struct BindingRequest {
  CpuBinding binding;
  SocketOrder order{};
  std::uint32_t tasks{};
  std::uint32_t cpus_per_task = 1;
  Cpus taken;  // Each as often as tasks of other steps are bound to it.
};

// For each task, its CPUs among the job's. The least used come first, so tasks share only where they must.
[[nodiscard]] Result<std::vector<Cpus>> bind_tasks(std::span<const CpuPlace> job, const BindingRequest& request);

}  // namespace muster::launch
